#include "sandbox/result.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/units.h"

enum { EXIT_SIGNAL = 128, EXIT_TRAP = EXIT_SIGNAL + SIGABRT, MAX_DENIALS = 64 };

hutch_result result_of_error(const hutch_error *error) {
    return (hutch_result){
        .status = HUTCH_ERROR,
        .exit_code = EXIT_HUTCH_FAILED,
        .message = error->message,
        .isolation = {.class_name = "none", .enforcer = "none"},
        .fuel = -1,
    };
}

struct result *result_new(const hutch_sandbox *sandbox) {
    struct result *result = malloc(sizeof *result);
    if (result)
        *result = (struct result){
            .shown = {.isolation = hutch_sandbox_isolation(sandbox), .fuel = -1},
            .exchange = exchange_new(0),
        };
    return result;
}

void result_end(struct result *result, hutch_outcome status, int exit_code, const char *format,
                ...) {
    char message[MAX_NOTE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    result->shown.status = status;
    result->shown.exit_code = exit_code;
    result->shown.message = text_printable(&result->arena, message);
}

void result_deny(struct result *result, hutch_denial denial) {
    denial.target = text_printable(&result->arena, denial.target);
    denial.reason = text_printable(&result->arena, denial.reason);
    denial.remedy = text_printable(&result->arena, denial.remedy);
    FOR_EACH (earlier, result->denials)
        if (text_equal(earlier->operation, denial.operation) &&
            text_equal(earlier->target, denial.target))
            return;
    if (result->denials.count < MAX_DENIALS)
        LIST_ADD(&result->arena, &result->denials, denial);
    result->shown.denials = result->denials.at;
    result->shown.denial_count = result->denials.count;
}

void result_notice(struct result *result, const char *text) {
    text = text_printable(&result->arena, text);
    if (result->notices.count < MAX_DENIALS && !list_has(&result->notices, text))
        LIST_ADD(&result->arena, &result->notices, text);
    result->shown.notices = result->notices.at;
    result->shown.notice_count = result->notices.count;
}

static void end_by_signal(struct result *result, int number, const struct limits *limits) {
    const char *why = "";
    if (number == SIGXFSZ)
        why = arena_format(&result->arena, "; files are limited to %s, so raise --max-file-size",
                           units_format(&size_units, limits->file_size).text);
    else if (number == SIGSYS)
        why = "; 32-bit programs cannot run in the sandbox";
    result_end(result, HUTCH_SIGNALED, EXIT_SIGNAL + number, "killed by signal %d (%s)%s", number,
               strsignal(number), why);
}

static void end_by_error(struct result *result, const struct call_report *report,
                         const char *detail, const char *program) {
    int cause = (int)report->code;
    if (report->failure == FAILED_EXEC && cause == ENOENT)
        result_end(
            result, HUTCH_ERROR, EXIT_CANNOT_RUN,
            "cannot run %s: its interpreter or loader is missing in the sandbox; grant the "
            "one that its #! line names with --allow-read, and see that the line has no CRLF",
            program);
    else if (report->failure == FAILED_EXEC)
        result_end(
            result, HUTCH_ERROR, EXIT_CANNOT_RUN, "cannot run %s: %s%s", program, strerror(cause),
            cause == EACCES ? "; it must be a file that is executable (chmod +x) and not hidden"
                            : "");
    else if (report->failure == FAILED_INTERNAL)
        result_end(result, HUTCH_ERROR, EXIT_HUTCH_FAILED, "%s",
                   *detail ? detail : "the process that served the call failed");
    else
        result_end(result, HUTCH_ERROR, EXIT_CANNOT_RUN, "cannot run %s: %s", program, detail);
}

static void end_by_limit(struct result *result, hutch_outcome status, const struct limits *limits,
                         const char *detail) {
    const struct {
        const char *what, *flag;
        const struct unit_system *units;
        uint64_t value;
        int exit_code;
    } rows[] = {
        [HUTCH_TIMEOUT] = {"time", "timeout", &time_units, limits->timeout, EXIT_TIME},
        [HUTCH_CPU] = {"CPU time", "max-cpu-time", &time_units, limits->cpu_time, EXIT_TIME},
        [HUTCH_MEMORY] = {"memory", "max-memory", &size_units, limits->memory,
                          EXIT_SIGNAL + SIGKILL},
        [HUTCH_FUEL] = {"fuel", "fuel", &count_units, limits->fuel, EXIT_TRAP},
        [HUTCH_STACK] = {"stack", "max-stack", &size_units, limits->stack, EXIT_TRAP},
    };
    result_end(result, status, rows[status].exit_code,
               "%s%sthe %s limit of %s was reached; raise --%s", detail, *detail ? ": " : "",
               rows[status].what, units_format(rows[status].units, rows[status].value).text,
               rows[status].flag);
}

void result_take_report(struct result *result, const struct exchange *exchange,
                        const struct limits *limits, const char *program) {
    const struct call_report *report = &exchange->report;
    const char *detail = exchange_note(exchange, NOTE_DETAIL);
    detail = detail ? detail : "";
    result->shown.cpu_ms = (double)report->cpu_time / (double)MILLISECOND;
    result->shown.peak_memory = report->peak_memory;
    switch (report->outcome) {
    case HUTCH_EXITED:
        result->shown.exit_code = (uint8_t)report->code;
        break;
    case HUTCH_SIGNALED:
        end_by_signal(result, (int)(report->code % NSIG), limits);
        break;
    case HUTCH_TRAPPED:
        result_end(result, HUTCH_TRAPPED, EXIT_TRAP, "%s", detail);
        break;
    case HUTCH_CANCELLED:
        result_end(result, HUTCH_CANCELLED, EXIT_SIGNAL + SIGINT, "the call was cancelled");
        break;
    case HUTCH_ERROR:
        end_by_error(result, report, detail, program);
        break;
    default:
        end_by_limit(result, (hutch_outcome)report->outcome, limits, detail);
    }
    if (report->leftovers)
        result_notice(result, arena_format(&result->arena,
                                           "killed %" PRIu64 " leftover process%s that still ran "
                                           "when the program exited",
                                           report->leftovers, report->leftovers == 1 ? "" : "es"));
}

static hutch_output output_of(const struct capture *capture) {
    return (hutch_output){capture->kept.length ? capture->kept.data : "", capture->kept.length,
                          capture->total};
}

void result_seal(struct result *result, bool streamed) {
    const struct capture *streams = result->exchange.streams;
    hutch_result *shown = &result->shown;
    shown->out = output_of(&streams[0]);
    shown->err = output_of(&streams[1]);
    shown->truncated = !streamed && (capture_is_cut(&streams[0]) || capture_is_cut(&streams[1]));
    message_free(&result->exchange.reply);
}

void hutch_result_free(hutch_result *shown) {
    struct result *result = (struct result *)shown;
    if (!result)
        return;
    exchange_free(&result->exchange);
    arena_free(&result->arena);
    free(result);
}
