#include "http/loopback.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <strings.h>

#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Returns what follows the host, or NULL if that is not on the loopback. */
static const char *read_host(const char *text, union address *address) {
    bool is_v6 = *text == '[';
    char host[INET6_ADDRSTRLEN];
    size_t length = strcspn(text + is_v6, is_v6 ? "]" : ":");
    const char *rest = text + is_v6 + length;
    if (length >= sizeof host || (is_v6 && !*rest++))
        return NULL;
    snprintf(host, sizeof host, "%.*s", (int)length, text + is_v6);
    *address = (union address){.v6.sin6_family = is_v6 ? AF_INET6 : AF_INET};
    const char *numbers = strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host;
    bool is_loopback = is_v6 ? inet_pton(AF_INET6, numbers, &address->v6.sin6_addr) == 1 &&
                                   IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr)
                             : inet_pton(AF_INET, numbers, &address->v4.sin_addr) == 1 &&
                                   ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    return is_loopback ? rest : NULL;
}

static in_port_t *port_of(union address *address) {
    return address->any.sa_family == AF_INET6 ? &address->v6.sin6_port : &address->v4.sin_port;
}

static bool is_number(const char *text) {
    return *text && !text[strspn(text, "0123456789")];
}

/* Reads ":PORT". */
static bool read_port(const char *text, union address *address) {
    if (*text != ':' || !is_number(text + 1))
        return false;
    unsigned long port = strtoul(text + 1, NULL, 10);
    *port_of(address) = htons((uint16_t)port);
    return port <= UINT16_MAX;
}

bool loopback_is_named(const char *authority) {
    union address address;
    const char *rest = read_host(authority, &address);
    return rest && (!*rest || read_port(rest, &address));
}

hutch_status loopback_listen(const char *text, int *out, char *bound, size_t bound_size,
                             hutch_error *err) {
    SCRATCH_ARENA(arena);
    const char *authority = is_number(text) ? arena_format(&arena, "127.0.0.1:%s", text) : text;
    union address address;
    const char *rest = read_host(authority, &address);
    if (!rest || !read_port(rest, &address))
        return error_set(err, HUTCH_INVALID,
                         "--http takes a port on the loopback, such as 8931, localhost:8931 or "
                         "[::1]:8931, and '%s' is none; to serve another machine, use a tunnel",
                         text);
    SCOPED(drop_fd) int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    socklen_t size = sizeof address;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, &address.any, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, &address.any, &size) < 0)
        return error_set(err, HUTCH_SYSTEM, "cannot listen at %s: %m; port 0 picks a free one",
                         authority);
    snprintf(bound, bound_size, "%.*s:%u", (int)(rest - authority), authority,
             ntohs(*port_of(&address)));
    *out = take_fd(&fd);
    return HUTCH_OK;
}
