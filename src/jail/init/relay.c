#include "jail/init/relay.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "base/scope.h"
#include "jail/protocol.h"

bool relay_open(struct relay *relay) {
    for (int stream = CALL_STDIN; stream <= CALL_STDERR; stream++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0)
            return false;
        relay->resident[stream] = ends[stream != CALL_STDIN];
        relay->ours[stream] = ends[stream == CALL_STDIN];
        if (fcntl(relay->ours[stream], F_SETFL, O_NONBLOCK) < 0)
            return false;
    }
    drop_fd(&relay->ours[CALL_STDIN]);
    return true;
}

/* A pipe reads as ended only while it has no writer, so each call gets a new one. */
void relay_begin_call(struct relay *relay, const int *streams, bool feeds_input) {
    relay->call = streams;
    relay->input_size = 0;
    if (!feeds_input)
        return;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", relay->resident[CALL_STDIN]);
    relay->ours[CALL_STDIN] = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (relay->ours[CALL_STDIN] < 0)
        _exit(1);
}

void relay_fill_events(const struct relay *relay, struct pollfd events[RELAY_STREAMS]) {
    for (int stream = CALL_STDOUT; stream <= CALL_STDERR; stream++)
        events[stream] = (struct pollfd){relay->ours[stream], POLLIN, 0};
    int sink = relay->ours[CALL_STDIN];
    events[CALL_STDIN] = sink < 0 || relay->input_size
                             ? (struct pollfd){sink, POLLOUT, 0}
                             : (struct pollfd){relay->call[CALL_STDIN], POLLIN, 0};
}

static void move_input(struct relay *relay) {
    if (!relay->input_size) {
        ssize_t got = read(relay->call[CALL_STDIN], relay->input, sizeof relay->input);
        relay->input_size = got > 0 ? (size_t)got : 0;
        if (got <= 0)
            drop_fd(&relay->ours[CALL_STDIN]);
    }
    /* A write of this size is whole, or does not happen. */
    if (relay->input_size && write(relay->ours[CALL_STDIN], relay->input, relay->input_size) > 0)
        relay->input_size = 0;
}

/* Moves what is in the pipe now, and no more. If `to` is -1, or its reader has left, it is lost. */
static void move_waiting(int from, int to) {
    char chunk[16 << 10];
    int waiting = 0;
    ioctl(from, FIONREAD, &waiting);
    for (ssize_t got; waiting > 0 && (got = read(from, chunk, sizeof chunk)) > 0;
         waiting -= (int)got)
        if (to >= 0)
            file_write_all(to, chunk, (size_t)got);
}

void relay_take_events(struct relay *relay, const struct pollfd events[RELAY_STREAMS]) {
    if (events[CALL_STDIN].revents)
        move_input(relay);
    for (int stream = CALL_STDOUT; stream <= CALL_STDERR; stream++)
        if (events[stream].revents)
            move_waiting(relay->ours[stream], relay->call[stream]);
}

void relay_end_call(struct relay *relay) {
    drop_fd(&relay->ours[CALL_STDIN]);
    move_waiting(relay->resident[CALL_STDIN], -1);
    for (int stream = CALL_STDOUT; stream <= CALL_STDERR; stream++)
        move_waiting(relay->ours[stream], relay->call[stream]);
}
