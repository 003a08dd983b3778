/* Runs calls in another process's sandbox. */
#include <fcntl.h>
#include <signal.h>

#include "base/error.h"
#include "live/calls.h"
#include "live/connection.h"
#include "live/results.h"
#include "sandbox/feeder.h"
#include "tools/toolbox.h"

enum { CANCEL_PATIENCE_MS = 5000 };

struct relay {
    struct connection *connection;
    hutch_call *call;
    struct feeder keys;
    bool is_closed[HUTCH_STDERR + 1];
};

static void tell_channel(const hutch_call *call, uint32_t type, uint64_t number) {
    message_send(call->near_end, type, &number, sizeof number, NULL, 0);
}

static void pass_output(struct relay *relay) {
    const struct message *heard = &relay->connection->heard;
    const struct plumbing *plumbing = &relay->call->plumbing;
    hutch_stream stream = heard->type == WIRE_STDOUT ? HUTCH_STDOUT : HUTCH_STDERR;
    if (relay->is_closed[stream] || !plumbing->output ||
        plumbing->output(plumbing->output_context, stream, heard->body.data, heard->body.length))
        return;
    relay->is_closed[stream] = true;
    tell_channel(relay->call, WIRE_CLOSE_STREAM, stream);
}

/* The server reads signals and cancelling from the call's channel itself, as init does in a call
 * of this process's own. Only a change of size comes out at this end. */
static hutch_status relay_until_done(struct relay *relay, hutch_error *err) {
    enum { SERVER, RESIZED, KEYS };
    struct connection *connection = relay->connection;
    hutch_call *call = relay->call;
    for (int silent_ms = 0; silent_ms < CANCEL_PATIENCE_MS;) {
        int timeout_ms = CANCEL_PATIENCE_MS / 10;
        struct pollfd events[] = {
            [SERVER] = {connection->socket, POLLIN, 0},
            [RESIZED] = {call->near_end, POLLIN, 0},
            [KEYS] = feeder_wait(&relay->keys, &timeout_ms),
        };
        bool cancelled = atomic_load(&call->cancelled);
        if (poll(events, COUNT(events), cancelled || relay->keys.sink >= 0 ? timeout_ms : -1) <= 0)
            silent_ms += cancelled ? timeout_ms : 0;
        if (events[RESIZED].revents && recv(call->near_end, NULL, 0, MSG_TRUNC) > 0)
            tell_channel(call, MESSAGE_SIGNAL, SIGWINCH);
        if (events[SERVER].revents) {
            TRY(connection_hear(connection, err));
            if (connection->heard.type == WIRE_DONE)
                return HUTCH_OK;
            pass_output(relay);
        }
        if (events[KEYS].revents)
            feeder_step(&relay->keys);
    }
    return connection_give_up(connection, err);
}

/* Only this process can tell when a terminal's keys are its own, so it passes them on through a
 * pipe. Any other stdin goes to the server as it is. */
static hutch_status call_through(struct connection *connection, enum wire_type type,
                                 hutch_call *call, hutch_error *err) {
    struct plumbing *plumbing = &call->plumbing;
    struct relay relay = {connection, call, FEEDER_NONE};
    int fds[] = {[WIRE_CHANNEL] = call->far_end,
                 [WIRE_STDIN] = plumbing->input_fd,
                 [WIRE_TERMINAL] = plumbing->input_fd};
    size_t fd_count = 1;
    if (plumbing->input_fd >= 0)
        fd_count += plumbing->terminal ? 2 : 1;
    SCOPED(drop_fd) int keys = -1;
    if (plumbing->input_fd >= 0 && isatty(plumbing->input_fd)) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
            return error_set(err, HUTCH_SYSTEM, "cannot open the call's streams: %m");
        fds[WIRE_STDIN] = keys = ends[0];
        relay.keys = feeder_start(plumbing, keys, ends[1], -1);
    }
    hutch_status status = connection_send(connection, type, fds, fd_count, err);
    if (status == HUTCH_OK)
        status = relay_until_done(&relay, err);
    call->interrupt_was_typed = relay.keys.ends_with_interrupt;
    feeder_finish(&relay.keys);
    call_forget_signals(call);
    return status;
}

hutch_status hutch_live_run(const char *name, hutch_call *call, hutch_result **out,
                            hutch_error *err) {
    CONNECTION(connection, name);
    wire_put_call(&connection.request, call);
    TRY(call_through(&connection, WIRE_RUN, call, err));
    return wire_take_result(&connection.heard, out, err);
}

hutch_status hutch_live_run_tool(const char *name, hutch_tool_call *call, hutch_tool_result **out,
                                 hutch_error *err) {
    CONNECTION(connection, name);
    wire_put_tool_call(&connection.request, call);
    TRY(call_through(&connection, WIRE_TOOL, call->call, err));
    return wire_take_tool_result(&connection.heard, out, err);
}
