/* Makes, binds and connects guests' sockets, where they share the host's network. No connect is
 * left to the kernel. Datagram sockets are refused, since each send could name
 * another address. */
#include <linux/netlink.h>
#include <net/if.h>

#include "base/scope.h"
#include "base/text.h"
#include "jail/init/deputy/socket_table.h"
#include "jail/init/deputy/unix_sockets.h"
#include "jail/init/network.h"
#include "jail/init/stand_in.h"

union any_address {
    union socket_address ip;
    struct sockaddr_un local;
};

/* Without a capability, a socket cannot leave the device that it is tied to. So whatever address a
 * guest listens on, no other machine reaches it. */
PLEA_HANDLER(socket) {
    int family = (int)plea->args[0], type = (int)plea->args[1], protocol = (int)plea->args[2];
    int kind = type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (family == AF_NETLINK && protocol == NETLINK_ROUTE)
        return TRACEE_CONTINUE;
    if (family != AF_UNIX && family != AF_INET && family != AF_INET6)
        return EAFNOSUPPORT;
    if (kind != SOCK_STREAM && (family != AF_UNIX || kind != SOCK_SEQPACKET))
        return EACCES;
    if (family != AF_UNIX && protocol && protocol != IPPROTO_TCP)
        return EPROTONOSUPPORT;
    SCOPED(drop_fd) int made = socket(family, type | SOCK_CLOEXEC, protocol);
    if (made < 0 ||
        (family != AF_UNIX &&
         setsockopt(made, SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof "lo") < 0) ||
        !socket_table_add(made, family))
        return errno;
    return tracee_give(plea->runner->listener, plea->call.id, &made, type & SOCK_CLOEXEC);
}

static int read_address(const struct plea *plea, union any_address *out, socklen_t *size) {
    *out = (union any_address){.local = {0}};
    *size = (socklen_t)plea->args[2];
    *size = *size < sizeof out->local ? *size : sizeof out->local;
    return tracee_read(&plea->call, plea->args[1], out, *size) ? 0 : EFAULT;
}

/* A bind alone gives nothing away, since listen checks where the socket is. */
PLEA_HANDLER(bind) {
    union any_address address;
    socklen_t size;
    CHECK(read_address(plea, &address, &size));
    int error = 0;
    /* A copy of one that its guest has closed may be in the way. */
    for (int attempt = 0; attempt == 0 || (attempt == 1 && error == EADDRINUSE); attempt++) {
        if (attempt)
            socket_table_sweep();
        const struct made_socket *socket = socket_table_find(plea, (int)plea->args[0]);
        if (!socket || socket->copy < 0)
            return TRACEE_CONTINUE;
        error = socket->family == AF_UNIX
                    ? unix_socket_bind(plea, socket->copy, &address.local, size)
                    : errno_if(bind(socket->copy, &address.ip.any, size) < 0);
    }
    return error;
}

/* A bind that names an IPv6 scope ties the socket to that device, even if it fails. */
static bool may_listen(const struct made_socket *socket) {
    char device[IFNAMSIZ] = "";
    if (socket->family == AF_UNIX)
        return unix_socket_may_listen(socket->copy);
    getsockopt(socket->copy, SOL_SOCKET, SO_BINDTODEVICE, device, &(socklen_t){sizeof device});
    return text_equal(device, "lo");
}

PLEA_HANDLER(listen) {
    struct made_socket *socket = socket_table_find(plea, (int)plea->args[0]);
    if (!socket || (socket->copy >= 0 && !may_listen(socket)))
        return EINVAL;
    if (socket->copy < 0)
        return 0;
    CHECK(errno_if(listen(socket->copy, (int)plea->args[1]) < 0));
    /* Another thread may have bound it just now. */
    if (!may_listen(socket)) {
        shutdown(socket->copy, SHUT_RDWR);
        return EINVAL;
    }
    union socket_address place;
    socklen_t size = sizeof place;
    int only_v6 = 1;
    getsockopt(socket->copy, IPPROTO_IPV6, IPV6_V6ONLY, &only_v6, &(socklen_t){sizeof only_v6});
    socket->takes_v4 = !only_v6;
    if (socket->family != AF_UNIX && getsockname(socket->copy, &place.any, &size) == 0)
        address_from_socket(&place, size, &socket->address, &socket->port);
    drop_fd(&socket->copy);
    return 0;
}

static int connect_by_ip(const struct plea *plea, const struct made_socket *socket,
                         union socket_address *place, socklen_t size) {
    struct address address, any_v4 = address_of_v4(0), any_v6 = {0};
    uint16_t port;
    if (!address_from_socket(place, size, &address, &port) || !port)
        return EAFNOSUPPORT;
    if (address_equal(&address, &any_v4) || address_equal(&address, &any_v6))
        address = address_is_v4(&address) ? loopback_v4 : loopback_v6;
    SCOPED(stand_in_let_go) int guest = dup(socket->copy);
    size = address_to_socket(&address, port, socket->family == AF_INET6, place);
    if (address_is_loopback(&address) && socket_table_has_listener(&address, port))
        return stand_in_connect_briefly(guest, place, size);
    int answer = network_connect(plea->runner, &plea->call, &guest, &address, port);
    return answer == TRACEE_CONTINUE ? ECONNREFUSED : answer;
}

PLEA_HANDLER(connect) {
    union any_address address;
    socklen_t size;
    CHECK(read_address(plea, &address, &size));
    struct made_socket *socket = socket_table_find(plea, (int)plea->args[0]);
    if (!socket || socket->copy < 0)
        return EISCONN;
    bool is_local = socket->family == AF_UNIX;
    int answer = is_local ? unix_socket_connect(plea, socket->copy, &address.local, size)
                          : connect_by_ip(plea, socket, &address.ip, size);
    if (answer == EINTR)
        return PLEA_TRY_AGAIN;
    bool is_connected = !answer || answer == EINPROGRESS || answer == TRACEE_ANSWERED;
    if (is_connected && (socket = socket_table_find(plea, (int)plea->args[0])))
        socket_table_remove(socket);
    return answer;
}
