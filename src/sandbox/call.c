#include "sandbox/call.h"

#include <fcntl.h>
#include <signal.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/message.h"
#include "base/scope.h"
#include "jail/protocol.h"

hutch_status hutch_call_new(const char *const *argv, hutch_call **out, hutch_error *err) {
    if (!argv || !argv[0] || !*argv[0])
        return error_set(err, HUTCH_INVALID, "a call needs the name of a program");
    hutch_call *call = calloc(1, sizeof *call);
    int ends[2];
    if (!call || !message_channel(ends, SOCK_NONBLOCK)) {
        free(call);
        return error_set(err, HUTCH_SYSTEM, "cannot make a call: %m; run fewer at once");
    }
    call->near_end = ends[0];
    call->far_end = ends[1];
    call->plumbing.input_fd = -1;
    call->module.ceiling = limits_none();
    struct arena *arena = &call->overlay.arena;
    for (; *argv; argv++)
        LIST_ADD(arena, &call->argv, arena_text(arena, *argv));
    if (arena->failed) {
        hutch_call_free(call);
        return error_no_memory(err);
    }
    *out = call;
    return HUTCH_OK;
}

void hutch_call_free(hutch_call *call) {
    if (!call)
        return;
    drop_fd(&call->near_end);
    drop_fd(&call->far_end);
    arena_free(&call->overlay.arena);
    free(call);
}

hutch_status hutch_call_set(hutch_call *call, const char *key, const char *value,
                            hutch_error *err) {
    return policy_set_for_call(&call->overlay, key, value, err);
}

hutch_status hutch_call_narrow(hutch_call *call, const hutch_policy *settings, hutch_error *err) {
    return policy_copy_for_call(&call->overlay, settings, err);
}

void hutch_call_set_stdin(hutch_call *call, const void *data, size_t size) {
    hutch_call_set_stdin_fd(call, -1);
    call->plumbing.input = data;
    call->plumbing.input_size = size;
}

void hutch_call_set_stdin_fd(hutch_call *call, int fd) {
    call->plumbing.input_size = 0;
    call->plumbing.input_fd = fd;
    call->plumbing.terminal = false;
}

void hutch_call_set_output(hutch_call *call, hutch_output_fn *output, void *context) {
    call->plumbing.output = output;
    call->plumbing.output_context = context;
}

void hutch_call_set_pulse(hutch_call *call, hutch_pulse_fn *pulse, void *context) {
    call->pulse = (struct pulse){pulse, context};
}

void hutch_call_merge_output(hutch_call *call) {
    call->plumbing.merged = true;
}

hutch_status hutch_call_set_terminal(hutch_call *call, int terminal, hutch_error *err) {
    if (tcgetattr(terminal, &call->plumbing.modes) < 0)
        return error_set(err, HUTCH_INVALID, "descriptor %d is not a terminal: %m", terminal);
    hutch_call_set_stdin_fd(call, terminal);
    call->plumbing.terminal = true;
    call->plumbing.terminal_fd = terminal;
    const char *type = getenv("TERM");
    call->plumbing.terminal_type = type ? arena_text(&call->overlay.arena, type) : NULL;
    return call->overlay.arena.failed ? error_no_memory(err) : HUTCH_OK;
}

bool hutch_call_interrupt_was_typed(const hutch_call *call) {
    return call->interrupt_was_typed;
}

void call_forget_signals(hutch_call *call) {
    while (recv(call->far_end, NULL, 0, MSG_TRUNC) > 0)
        continue;
}

/* A change of size goes the other way, to the thread that holds the private terminal. */
void hutch_call_signal(hutch_call *call, int signal_number) {
    int saved = errno;
    uint64_t number = (uint64_t)signal_number;
    if (signal_number > 0 && signal_number < NSIG)
        message_send(signal_number == SIGWINCH ? call->far_end : call->near_end, MESSAGE_SIGNAL,
                     &number, sizeof number, NULL, 0);
    errno = saved;
}

void hutch_call_cancel(hutch_call *call) {
    int saved = errno;
    atomic_store(&call->cancelled, true);
    message_send(call->near_end, MESSAGE_CANCEL, NULL, 0, NULL, 0);
    errno = saved;
}

int call_poll(hutch_call *call, struct pollfd *events, size_t count, int timeout_ms) {
    enum { PULSE_MS = 50 };
    struct pulse *pulse = &call->pulse;
    if (!pulse->run)
        return poll(events, count, timeout_ms);
    if (!pulse->due)
        pulse->due = clock_now() + PULSE_MS * MILLISECOND;
    int ready =
        poll(events, count, timeout_ms < 0 || timeout_ms > PULSE_MS ? PULSE_MS : timeout_ms);
    if (ready < 0 || clock_now() >= pulse->due) {
        pulse->due = 0;
        pulse->run(pulse->context);
    }
    return ready;
}

bool call_wait_for_turn(hutch_call *call, atomic_flag *in_use, uint64_t deadline) {
    while (atomic_flag_test_and_set(in_use)) {
        if (atomic_load(&call->cancelled) || clock_now() > deadline)
            return false;
        call_poll(call, NULL, 0, 2);
    }
    return true;
}
