#include "wasm/failure.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "hutch.h"
#include "jail/request.h"

enum { MAX_LINE = 600, MAX_FRAMES = 5 };

struct line {
    char text[MAX_LINE];
};

/* The engine's messages run over several indented lines. Takes ownership of `message`. */
static struct line one_line(wasm_name_t *message) {
    struct line line = {0};
    size_t used = 0;
    for (size_t i = 0; i < message->size && message->data[i] && used < MAX_LINE - 1; i++) {
        if (!isspace((unsigned char)message->data[i]))
            line.text[used++] = message->data[i];
        else if (used && line.text[used - 1] != ' ')
            line.text[used++] = ' ';
    }
    if (used && line.text[used - 1] == ' ')
        line.text[used - 1] = '\0';
    wasm_byte_vec_delete(message);
    return line;
}

void fail_with_text(struct call_report *report, enum call_failure failure, const char *text) {
    report->outcome = HUTCH_ERROR;
    report->failure = failure;
    runner_send_note(NOTE_DETAIL, text);
}

void fail_with_error(struct call_report *report, enum call_failure failure, const char *context,
                     wasmtime_error_t *error, const char *remedy) {
    wasm_name_t message;
    wasmtime_error_message(error, &message);
    wasmtime_error_delete(error);
    struct line line = one_line(&message);
    /* The C API has no code for this error. */
    if (strstr(line.text, "exceeds memory limits")) {
        report->outcome = HUTCH_MEMORY;
        runner_send_note(NOTE_DETAIL, "the module's initial memory does not fit");
        return;
    }
    char text[2 * MAX_LINE];
    snprintf(text, sizeof text, "%s: %s%s%s", context, line.text, *remedy ? "; " : "", remedy);
    fail_with_text(report, failure, text);
}

static const char *find(const wasm_name_t *message, const char *text) {
    return memmem(message->data, message->size, text, strlen(text));
}

/* The cause comes last in the engine's message, after a backtrace that may be long. */
static void describe_trap(const wasm_trap_t *trap) {
    wasm_name_t message;
    wasm_trap_message(trap, &message);
    const char *cause = find(&message, "wasm trap: ");
    const char *heading = cause ? NULL : find(&message, "Caused by:");
    if (heading) /* A component broke a rule or a limit of the host. */
        cause = heading + strlen("Caused by:");
    if (cause)
        memmove(message.data, cause, message.size - (size_t)(cause - message.data));
    struct line line = one_line(&message);

    wasm_frame_vec_t frames;
    wasm_trap_trace(trap, &frames);
    for (size_t i = 0; i < frames.size && i < MAX_FRAMES; i++) {
        const wasm_name_t *name = wasmtime_frame_func_name(frames.data[i]);
        const char *link = i ? ", called by" : ", in";
        size_t used = strlen(line.text);
        if (name)
            snprintf(line.text + used, MAX_LINE - used, "%s %.*s", link, (int)name->size,
                     name->data);
        else
            snprintf(line.text + used, MAX_LINE - used, "%s function %u", link,
                     wasm_frame_func_index(frames.data[i]));
    }
    wasm_frame_vec_delete(&frames);
    runner_send_note(NOTE_DETAIL, line.text);
}

void fail_with_trap(struct call_report *report, wasm_trap_t *trap) {
    wasmtime_trap_code_t code;
    bool has_code = wasmtime_trap_code(trap, &code);
    report->outcome = HUTCH_TRAPPED;
    if (has_code && code == WASMTIME_TRAP_CODE_STACK_OVERFLOW)
        report->outcome = HUTCH_STACK;
    else if (has_code && code == WASMTIME_TRAP_CODE_OUT_OF_FUEL)
        report->outcome = HUTCH_FUEL;
    else
        describe_trap(trap);
    wasm_trap_delete(trap);
}
