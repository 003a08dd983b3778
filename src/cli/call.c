/* Runs one call on the caller's own streams, and ends as its guest did. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <termios.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/scheduler.h"
#include "base/scope.h"
#include "base/stream.h"
#include "cli/commands.h"
#include "cli/signals.h"
#include "sandbox/result.h"

static int write_failure;

static bool call_has_ended(void) {
    return signals_ended_call() != 0;
}

static bool write_through(void *unused, hutch_stream stream, const char *data, size_t size) {
    (void)unused;
    bool written = stream_write((int)stream, data, size, call_has_ended);
    if (!written && errno != EPIPE && errno != EINTR)
        write_failure = errno;
    return written;
}

static bool is_same_file(int first, int second) {
    struct stat a, b;
    return fstat(first, &a) == 0 && fstat(second, &b) == 0 && file_is_same(&a, &b);
}

static void print_denial(const hutch_denial *denial, const char *live_name) {
    SCRATCH_ARENA(arena);
    const char *remedy = denial->remedy;
    const hutch_setting *setting = setting_named(remedy, strcspn(remedy, " "));
    if (live_name && setting && setting->while_open)
        remedy = arena_format(&arena, "; run: hutch allow %s %s", live_name, remedy);
    else if (live_name && setting && !setting->per_call)
        remedy = arena_format(&arena, "; start '%s' again with %s", live_name, remedy);
    else if (*remedy)
        remedy = arena_format(&arena, "; add %s", remedy);
    fprintf(stderr, "hutch: refused to %s %s: %s%s\n", denial->operation, denial->target,
            denial->reason, remedy);
}

static int print_result(const hutch_result *result, const char *live_name, bool json) {
    if (json) {
        SCOPED(drop_text) char *text = hutch_result_json(result);
        write_failure = text ? 0 : ENOMEM;
        if (text && write_through(NULL, HUTCH_STDOUT, text, strlen(text)))
            write_through(NULL, HUTCH_STDOUT, "\n", 1);
    }
    bool reader_left = result->status == HUTCH_SIGNALED && result->exit_code == 128 + SIGPIPE;
    if (!json && result->message && !reader_left)
        fprintf(stderr, "hutch: %s\n", result->message);
    for (size_t i = 0; !json && i < result->denial_count; i++) {
        const hutch_denial *denial = &result->denials[i];
        /* The message has said this one. */
        if (strcmp(denial->operation, "execute") != 0)
            print_denial(denial, live_name);
    }
    for (size_t i = 0; !json && i < result->notice_count; i++)
        fprintf(stderr, "hutch: %s\n", result->notices[i]);
    if (!json && result->image_count)
        fputs("hutch: figures were drawn; add --json to get them, or save them as files\n", stderr);
    if (!write_failure)
        return result->exit_code;
    fprintf(stderr, "hutch: cannot write the output: %s\n", strerror(write_failure));
    return EXIT_REFUSED;
}

int print_error(const hutch_error *error, bool json) {
    hutch_result result = result_of_error(error);
    return print_result(&result, NULL, json);
}

static hutch_status open_for(const struct options *options, hutch_call *call,
                             hutch_sandbox **sandbox, hutch_error *err) {
    if (options->live_name)
        return hutch_call_narrow(call, options->policy, err);
    return hutch_sandbox_open_for(options->policy, call, sandbox, err);
}

/* On a terminal the guest gets a private one, and this one passes every key through unread. */
static hutch_status run_call(const struct options *options, hutch_call *call, bool json,
                             hutch_result **result, hutch_error *err) {
    hutch_sandbox *sandbox = NULL;
    TRY(open_for(options, call, &sandbox, err));
    hutch_call_set_stdin_fd(call, STDIN_FILENO);
    if (!json)
        hutch_call_set_output(call, write_through, NULL);
    if (!json && is_same_file(STDOUT_FILENO, STDERR_FILENO))
        hutch_call_merge_output(call);
    struct termios modes;
    bool on_terminal = !json && tcgetattr(STDIN_FILENO, &modes) == 0 && isatty(STDOUT_FILENO) &&
                       tcgetpgrp(STDIN_FILENO) == getpgrp();
    signals_pass_to(call);
    if (on_terminal) {
        TRY(hutch_call_set_terminal(call, STDIN_FILENO, err));
        struct termios raw = modes;
        cfmakeraw(&raw);
        tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
    }
    hutch_status status = sandbox ? hutch_sandbox_run(sandbox, call, result, err)
                                  : hutch_live_run(options->live_name, call, result, err);
    if (on_terminal)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &modes);
    hutch_sandbox_leave(sandbox);
    return status;
}

void call_and_exit(const struct options *options, hutch_call *call, bool json) {
    scheduler_ask_short_slice();
    hutch_error error;
    hutch_result *result = NULL;
    if (run_call(options, call, json, &result, &error) != HUTCH_OK)
        _exit(print_error(&error, json));
    if (result->status == HUTCH_CANCELLED && signals_ended_call())
        result->exit_code = 128 + signals_ended_call();
    bool by_key = hutch_call_interrupt_was_typed(call);
    bool interrupted = (by_key || signals_had_interrupt()) && result->status != HUTCH_EXITED &&
                       result->exit_code == 128 + SIGINT;
    /* As in a shell, it goes without saying that Ctrl-C ended a program. */
    if (interrupted && !json && result->status == HUTCH_SIGNALED)
        result->message = NULL;
    int code = print_result(result, options->live_name, json);
    if (interrupted)
        signals_die_of_interrupt(by_key);
    /* The call's guests are dead by now. Init sees this exit and takes the empty jail down. */
    _exit(code);
}
