#include "gate/publish.h"

#include <poll.h>

#include "base/message.h"
#include "base/scope.h"
#include "gate/dial.h"
#include "gate/pool.h"
#include "gate/relay.h"

struct published {
    struct source source; /* First, so that its pointer is this struct's. */
    uint16_t inside_port;
};

/* A socket belongs to the network that it was made in, so init makes them. */
static int connect_inside(uint16_t port) {
    int ends[2];
    if (!message_channel(ends, 0))
        return -1;
    SCOPED(drop_fd) int near_end = ends[0];
    bool asked = message_send(gate.jail, GATE_WANT_SOCKETS, NULL, 0, &ends[1], 1);
    drop_fd(&ends[1]);
    SCOPED(message_free) struct message sockets = message_new(0);
    if (!asked || !message_receive(near_end, &sockets))
        return -1;
    const struct address *places[] = {&loopback_v4, &loopback_v6};
    for (size_t i = 0; i < COUNT(places); i++) {
        int *fd = &sockets.fds[i];
        if (*fd >= 0 && !dial_begin(*fd, places[i], port) &&
            poll(&(struct pollfd){*fd, POLLOUT, 0}, 1, CONNECT_TIMEOUT_MS) > 0 &&
            !dial_outcome(*fd))
            return take_fd(fd);
    }
    return -1;
}

static void serve_visitor(struct source *source) {
    uint16_t port = ((struct published *)source)->inside_port;
    SCOPED(drop_fd) int visitor = accept4(source->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    pool_resume(source);
    if (visitor < 0)
        return;
    struct relay relay = {.server = {visitor}};
    link_reset_on_close(&relay.server, true);
    SCRATCH_ARENA(arena);
    const char *target = arena_format(&arena, "port %u", port);
    if (pool_busy_count() > MAX_CONNECTIONS ||
        !audit_verdict(&gate.audit, 0, "accept", target, "publish has it", NULL))
        return;
    SCOPED(drop_fd) int guest = connect_inside(port);
    if (guest < 0)
        return;
    relay.guest.socket = guest;
    link_reset_on_close(&relay.server, false);
    link_reset_on_close(&relay.guest, true);
    relay_run(&relay);
    audit_connection(&gate.audit, 0, target, NULL, relay.sent, relay.received);
}

bool publish_serve(int listener, uint16_t inside_port) {
    struct published *published = malloc(sizeof *published);
    if (published)
        *published = (struct published){{listener, serve_visitor}, inside_port};
    if (published && pool_add(&published->source))
        return true;
    free(published);
    close(listener);
    return false;
}
