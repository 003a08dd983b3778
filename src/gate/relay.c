#include "gate/relay.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>

#include "base/error.h"
#include "base/scope.h"
#include "gate/gate.h"
#include "gate/plain_http.h"

enum { CHUNK_SIZE = 64 << 10, MAX_PENDING = 512 << 10, PIPE_SIZE = 1 << 20, MAX_PIPES = 16 };
enum { FLUSH_PATIENCE_MS = 2000, PROBE_AFTER_SECONDS = 30 };

/* One direction. It reads only when all that it read before has been written. */
struct flow {
    const struct link *from, *to;
    struct buffer pending;
    size_t written; /* Of `pending`. */
    int pipe[2];    /* A flow in bulk moves pages through this, in place of copying them. */
    size_t piped;
    bool source_has_ended, has_ended;
    bool is_broken; /* It ended because its source failed, or sent what cannot be passed on. */
    uint64_t *total;
    bool has_run_out; /* Of memory. Neither peer knows, so each would wait for the other. */
};

static atomic_int pipe_count;

static void set_option(int socket, int level, int name, int value) {
    setsockopt(socket, level, name, &value, sizeof value);
}

void relay_send_at_once(const struct relay *relay) {
    set_option(relay->guest.socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(relay->server.socket, IPPROTO_TCP, TCP_NODELAY, 1);
}

void relay_free(struct relay *relay) {
    plain_http_free(relay->http);
    buffer_free(&relay->opening);
    SSL_free(relay->guest.tls);
    SSL_free(relay->server.tls);
}

static void free_flow(struct flow *flow) {
    pipe_count -= flow->pipe[0] >= 0;
    drop_fd(&flow->pipe[0]);
    drop_fd(&flow->pipe[1]);
    buffer_free(&flow->pending);
}

static void take_pipe(struct flow *flow) {
    if (pipe_count < MAX_PIPES && pipe2(flow->pipe, O_CLOEXEC | O_NONBLOCK) == 0) {
        pipe_count++;
        fcntl(flow->pipe[0], F_SETPIPE_SZ, PIPE_SIZE);
    }
}

static bool holds_bytes(const struct flow *flow) {
    return !flow->has_ended && (flow->piped || flow->pending.length);
}

/* Returns how many bytes a read or write moved, and ends the flow if it failed. */
static size_t moved(struct flow *flow, ssize_t count) {
    if (count < 0 && errno != EAGAIN)
        flow->has_ended = true;
    if (count < 0 && error_is_shortage(errno))
        flow->is_broken = flow->has_run_out = true;
    return count < 0 ? 0 : (size_t)count;
}

static void write_held(struct flow *flow) {
    struct buffer *pending = &flow->pending;
    if (flow->piped) {
        flow->piped -= moved(flow, splice(flow->pipe[0], NULL, flow->to->socket, NULL, flow->piped,
                                          SPLICE_F_NONBLOCK));
    } else if (pending->length) {
        flow->written += moved(flow, link_send(flow->to, pending->data + flow->written,
                                               pending->length - flow->written));
        if (flow->written == pending->length)
            flow->written = pending->length = 0;
    }
    if (flow->source_has_ended && !flow->has_ended && !holds_bytes(flow)) {
        flow->has_ended = true;
        link_end_like(flow->to, flow->from);
    }
}

/* No bytes mean that the source has ended. */
static void pass_on(struct relay *relay, struct flow *flow, const char *data, size_t size) {
    bool is_outbound = flow->from == &relay->guest, is_fine = true;
    *flow->total += size;
    flow->source_has_ended = !size;
    if (relay->http && is_outbound) {
        is_fine = plain_http_check_requests(relay->http, data, size, &flow->pending);
    } else if (relay->http) {
        is_fine = plain_http_check_responses(relay->http, data, size, &flow->pending);
    } else if (size) {
        size_t taken = moved(flow, link_send(flow->to, data, size));
        buffer_put(&flow->pending, data + taken, size - taken);
    }
    if (!flow->pending.failed && (relay->http || !size))
        write_held(flow);
    flow->has_run_out |= flow->pending.failed && errno == ENOMEM;
    if (!is_fine || flow->pending.failed)
        flow->has_ended = flow->is_broken = true;
}

static void read_more(struct relay *relay, struct flow *flow) {
    bool is_outbound = flow->from == &relay->guest;
    uint64_t unchecked =
        relay->http ? plain_http_unchecked_size(relay->http, is_outbound) : UINT64_MAX;
    char chunk[CHUNK_SIZE];
    bool in_bulk = flow->pipe[0] >= 0 && unchecked >= CHUNK_SIZE;
    ssize_t got = in_bulk ? splice(flow->from->socket, NULL, flow->pipe[1], NULL,
                                   unchecked < PIPE_SIZE ? unchecked : PIPE_SIZE, SPLICE_F_NONBLOCK)
                          : link_receive(flow->from, chunk, sizeof chunk);
    size_t size = moved(flow, got);
    if (got < 0) {
        flow->is_broken = flow->has_ended;
        if (flow->is_broken && is_outbound)
            link_end_like(flow->to, flow->from);
    } else if (in_bulk && size) {
        *flow->total += flow->piped = size;
        if (relay->http)
            plain_http_skip(relay->http, is_outbound, size);
        write_held(flow);
    } else {
        pass_on(relay, flow, chunk, size);
    }
    /* A TLS record is smaller than this. */
    if (flow->pipe[0] < 0 && !flow->to->tls && size > CHUNK_SIZE / 2 &&
        *flow->total > PIPE_SIZE / 4 && unchecked)
        take_pipe(flow);
}

static short events_of(const struct flow *reading, const struct flow *writing) {
    return (short)((reading->has_ended || holds_bytes(reading) ? 0 : POLLIN) |
                   (holds_bytes(writing) ? POLLOUT : 0));
}

static void step(struct relay *relay, struct flow *flow, short from_events, short to_events) {
    if (holds_bytes(flow)) {
        if (to_events)
            write_held(flow);
    } else if (!flow->has_ended && from_events & ~POLLOUT) {
        read_more(relay, flow);
    }
}

/* Returns false if the connection has been idle for too long. */
static bool wait_and_step(struct relay *relay, struct flow *out, struct flow *in,
                          bool *is_closing) {
    struct pollfd events[] = {
        {relay->guest.socket, events_of(out, in), 0},
        {relay->server.socket, events_of(in, out), 0},
        {*is_closing ? -1 : gate.closing, POLLIN, 0},
    };
    /* A socket that nothing is wanted of would report its hang-up again and again. But once the
     * guest has ended its side, a hang-up means that it has gone. */
    bool awaits_hang_up = out->has_ended && !events[0].events;
    events[0].fd = events[0].events || awaits_hang_up ? relay->guest.socket : -1;
    events[1].fd = events[1].events ? relay->server.socket : -1;
    int patience = *is_closing ? FLUSH_PATIENCE_MS : IDLE_MS;
    int ready = poll(events, COUNT(events), awaits_hang_up && !*is_closing ? 1000 : patience);
    if (ready == 0 && awaits_hang_up && !*is_closing) {
        /* Only a probe tells a guest that has closed from one that still listens. */
        set_option(relay->guest.socket, IPPROTO_TCP, TCP_KEEPIDLE, PROBE_AFTER_SECONDS);
        set_option(relay->guest.socket, SOL_SOCKET, SO_KEEPALIVE, 1);
        ready = poll(events, COUNT(events), patience);
    }
    if (events[2].revents) {
        *is_closing = true;
        gate.flushing++;
    }
    step(relay, out, events[0].revents, events[1].revents);
    step(relay, in, events[1].revents, events[0].revents);
    in->has_ended |= awaits_hang_up && events[0].revents;
    return ready != 0;
}

void relay_run(struct relay *relay) {
    SCOPED(free_flow) struct flow out = {&relay->guest,
                             &relay->server,
                             {.limit = MAX_PENDING},
                             .pipe = {-1, -1},
                             .total = &relay->sent};
    SCOPED(free_flow) struct flow in = {&relay->server,
                            &relay->guest,
                            {.limit = MAX_PENDING},
                            .pipe = {-1, -1},
                            .total = &relay->received};
    if (!relay->guest.tls)
        relay_send_at_once(relay);
    if (relay->opening.length)
        pass_on(relay, &out, relay->opening.data, relay->opening.length);
    bool is_closing = false, is_alive = true;
    while (is_alive && !(out.has_ended && (in.has_ended || is_closing)) && !in.is_broken &&
           !out.has_run_out && !(relay->http && plain_http_has_refused(relay->http)))
        is_alive = wait_and_step(relay, &out, &in, &is_closing);
    gate.flushing -= is_closing;
    if (relay->http && plain_http_has_refused(relay->http))
        plain_http_explain(relay->http, &relay->guest);
    else if (in.has_ended && !in.is_broken)
        link_reset_on_close(&relay->guest, false);
}
