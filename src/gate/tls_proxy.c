#include "gate/tls_proxy.h"

#include <stdlib.h>

#include "base/scope.h"
#include "gate/inspect.h"
#include "gate/pool.h"

struct wrapper {
    struct source source; /* First, so that its pointer is this struct's. */
    struct relay relay;
};

static void drop_wrapper(struct wrapper **wrapper) {
    if (!*wrapper)
        return;
    relay_free(&(*wrapper)->relay);
    drop_fd(&(*wrapper)->relay.guest.socket);
    drop_fd(&(*wrapper)->relay.server.socket);
    free(*wrapper);
}

/* A proxy never speaks first, so this waits for the gate's first bytes. */
static void carry(struct source *source) {
    SCOPED(drop_wrapper) struct wrapper *wrapper = (struct wrapper *)source;
    pool_retire(source);
    relay_run(&wrapper->relay);
}

const char *tls_proxy_wrap(int *socket, const struct host *proxy) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return "too many connections are open";
    SCOPED(drop_fd) int near_end = ends[0];
    SCOPED(drop_fd) int far_end = ends[1];
    SCOPED(drop_wrapper) struct wrapper *wrapper = malloc(sizeof *wrapper);
    if (!wrapper)
        return "out of memory";
    *wrapper = (struct wrapper){{far_end, carry}, {.server = {take_fd(socket)}}};
    wrapper->relay.guest.socket = take_fd(&far_end);
    relay_send_at_once(&wrapper->relay);
    const char *problem = inspect_meet_server(&wrapper->relay.server, proxy);
    if (problem || !pool_add(&wrapper->source))
        return problem ? problem : "out of memory";
    wrapper = NULL; // NOLINT(clang-analyzer-unix.Malloc): `carry` frees it.
    *socket = take_fd(&near_end);
    return NULL;
}
