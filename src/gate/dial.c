#include "gate/dial.h"

#include <fcntl.h>
#include <poll.h>
#include <strings.h>

#include "base/scope.h"
#include "base/text.h"
#include "gate/ledger.h"
#include "gate/libcurl.h"
#include "gate/resolve.h"
#include "gate/spelling.h"
#include "gate/tls_proxy.h"
#include "gate/tunnel.h"
#include "policy/upstream.h"

/* As in RFC 8305, the next address is tried while a slow one is still waited for. */
enum { HEAD_START_MS = 200, MAX_ATTEMPTS = 16 };

int dial_begin(int socket, const struct address *address, uint16_t port) {
    union socket_address place;
    socklen_t size = address_to_socket(address, port, false, &place);
    return socket < 0 || (connect(socket, &place.any, size) < 0 && errno != EINPROGRESS) ? errno
                                                                                         : 0;
}

int dial_outcome(int socket) {
    int error = EBADF;
    getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    return error;
}

struct race {
    struct pollfd attempts[MAX_ATTEMPTS + 1]; /* The guest's socket comes after the last. */
    size_t begun, running;
    int error;
};

static void end_race(struct race *race) {
    while (race->begun)
        drop_fd(&race->attempts[--race->begun].fd);
}

static void lose(struct race *race, size_t index, int error) {
    if (!race->error || error == ECONNREFUSED)
        race->error = error;
    drop_fd(&race->attempts[index].fd);
    race->running--;
}

static void begin_attempt(struct race *race, const struct address *address, uint16_t port) {
    int fd = socket(address_is_v4(address) ? AF_INET : AF_INET6,
                    SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    race->attempts[race->begun++] = (struct pollfd){fd, POLLOUT, 0};
    race->running++;
    int error = dial_begin(fd, address, port);
    if (error)
        lose(race, race->begun - 1, error);
}

static int dial_any(address_list *addresses, uint16_t port, int guest, int *out) {
    SCOPED(end_race) struct race race = {0};
    size_t count = addresses->count < MAX_ATTEMPTS ? addresses->count : MAX_ATTEMPTS;
    while (race.running || race.begun < count) {
        if (race.begun < count)
            begin_attempt(&race, &addresses->at[race.begun], port);
        bool is_last = race.begun == count;
        race.attempts[race.begun] = (struct pollfd){guest, 0, 0};
        if (race.running &&
            !poll(race.attempts, race.begun + 1, is_last ? CONNECT_TIMEOUT_MS : HEAD_START_MS) &&
            is_last)
            return ETIMEDOUT;
        if (race.attempts[race.begun].revents)
            return ECONNABORTED;
        for (size_t i = 0; i < race.begun; i++) {
            struct pollfd *attempt = &race.attempts[i];
            if (attempt->fd < 0 || !attempt->revents)
                continue;
            int error = attempt->revents & POLLERR ? dial_outcome(attempt->fd) : 0;
            /* A server that answers and resets at once has been reached. */
            if (!error || error == ECONNRESET || error == EPIPE) {
                addresses->at[0] = addresses->at[i];
                *out = take_fd(&attempt->fd);
                return 0;
            }
            lose(&race, i, error);
        }
    }
    return race.error;
}

static const char *credentials_header(struct arena *arena, const char *user) {
    const char *plain = url_unescape(arena, user, strlen(user));
    plain = arena_format(arena, "%s%s", plain, strchr(user, ':') ? "" : ":");
    return arena_format(arena, "Proxy-Authorization: Basic %s\r\n", spelling_base64(arena, plain));
}

static bool has_scheme(const char *proxy, const char *scheme) {
    return strncasecmp(proxy, scheme, strlen(scheme)) == 0;
}

static int dial_http_proxy(struct passage *passage, struct arena *arena, const char *proxy,
                           int guest, struct server *out) {
    struct url url;
    const char *rest = strstr(proxy, "://") ? strstr(proxy, "://") + strlen("://") : proxy;
    /* People leave a password unescaped, which no URL parser takes. */
    const char *at_sign = strrchr(rest, '@');
    bool has_tls = has_scheme(proxy, "https://");
    const char *problem = url_parse(
        arena, arena_format(arena, "http%s://%s", has_tls ? "s" : "", at_sign ? at_sign + 1 : rest),
        &url);
    if (problem)
        return ledger_fail(passage, EINVAL, "the host's proxy variable is not valid: %s", problem);
    address_list addresses = {0};
    if (*url.target.host.name)
        problem = resolve_name(arena, &url.target.host, &addresses);
    else
        LIST_ADD(arena, &addresses, url.target.host.address);
    int error = problem || arena->failed
                    ? EHOSTUNREACH
                    : dial_any(&addresses, url.target.port, guest, &out->socket);
    if (!error && has_tls) {
        problem = tls_proxy_wrap(&out->socket, &url.target.host);
        error = problem ? EPROTO : 0;
    }
    out->proxy_headers =
        at_sign ? credentials_header(arena, arena_slice(arena, rest, (size_t)(at_sign - rest)))
                : "";
    return error ? ledger_fail(passage, error, "cannot reach the host's proxy: %s",
                               problem ? problem : strerror(error))
                 : 0;
}

static int make_tunnel(struct passage *passage, struct arena *arena, const struct route *route,
                       struct server *proxy) {
    struct host host = route->addresses.count ? (struct host){.address = *route->addresses.at}
                                              : route->target.host;
    const char *place = arena_format(arena, "%s:%u", host_format(arena, &host), route->target.port);
    unsigned status = tunnel_open(proxy->socket, place, proxy->proxy_headers);
    proxy->proxy_headers = NULL;
    if (!status)
        return ledger_fail(passage, ECONNREFUSED, "the host's proxy gave no answer for %s", place);
    return status / 100 == 2 ? 0
                             : ledger_fail(passage, ECONNREFUSED,
                                           "the host's proxy answered %u for %s", status, place);
}

static void drop_handle(CURL **handle) {
    curl.easy_cleanup(*handle);
}

static int dial_socks(struct passage *passage, struct arena *arena, const struct route *route,
                      int *out) {
    int error = libcurl_load(passage);
    if (error)
        return error;
    SCOPED(libcurl_drop_list) struct curl_slist *pins = NULL;
    SCOPED(drop_handle) CURL *handle = curl.easy_init();
    const char *place =
        arena_format(arena, "%s:%u", host_format(arena, &route->target.host), route->target.port);
    if (!handle || !libcurl_follow_route(handle, route, &pins) ||
        curl.easy_setopt(handle, CURLOPT_URL, arena_format(arena, "http://%s", place)) ||
        curl.easy_setopt(handle, CURLOPT_CONNECT_ONLY, 1L))
        return ledger_fail(passage, ENOMEM, "cannot prepare a tunnel through the host's proxy");
    CURLcode code = curl.easy_perform(handle);
    curl_socket_t socket = -1;
    curl.easy_getinfo(handle, CURLINFO_ACTIVESOCKET, &socket);
    /* libcurl's longer message may quote the proxy's URL, with its password. */
    if (code)
        return ledger_fail(passage, libcurl_errno(handle, code),
                           "cannot reach %s through the host's proxy: %s", place,
                           curl.easy_strerror(code));
    *out = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    return *out < 0 ? errno : 0;
}

int dial(struct passage *passage, struct arena *arena, struct route *route, int guest,
         struct server *out) {
    const char *proxy = route->proxy;
    if (!proxy)
        return dial_any(&route->addresses, route->target.port, guest, &out->socket);
    if (strstr(proxy, "://") && !has_scheme(proxy, "http://") && !has_scheme(proxy, "https://"))
        return dial_socks(passage, arena, route, &out->socket);
    int error = dial_http_proxy(passage, arena, proxy, guest, out);
    /* Only in a tunnel can a proxy be told the very address that was checked. */
    bool has_checked_name = *route->target.host.name && route->addresses.count;
    if (error || (!has_checked_name && upstream_likely_protocol(&route->target) == PROTOCOL_HTTP))
        return error;
    return make_tunnel(passage, arena, route, out);
}
