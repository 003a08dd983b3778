#include "jail/init/stand_in.h"

#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>

#include "base/scope.h"
#include "jail/init/init.h"

enum { LOOPBACK_DEVICE = 1, MAX_ROUTES = 4096, PATIENCE_US = 100000 };

static bool set_option(int socket, int level, int name, int value) {
    return setsockopt(socket, level, name, &value, sizeof value) == 0;
}

/* Only what a rule allows gets a route, so all else still fails with ENETUNREACH. */
static bool make_local(const struct address *address) {
    static struct address routed[MAX_ROUTES];
    static size_t routed_count;
    for (size_t i = 0; i < routed_count; i++)
        if (address_equal(&routed[i], address))
            return true;
    errno = ENOBUFS;
    if (routed_count == MAX_ROUTES)
        return false;
    size_t size = address_is_v4(address) ? sizeof(struct in_addr) : sizeof(struct in6_addr);
    struct {
        struct nlmsghdr header;
        struct rtmsg route;
        struct rtattr device_field;
        int device;
        struct rtattr address_field;
        uint8_t address[sizeof address->bytes];
    } request = {
        .header = {.nlmsg_len = (uint32_t)(offsetof(typeof(request), address) + size),
                   .nlmsg_type = RTM_NEWROUTE,
                   .nlmsg_flags = NLM_F_REQUEST | NLM_F_CREATE},
        .route = {.rtm_family = address_is_v4(address) ? AF_INET : AF_INET6,
                  .rtm_dst_len = (unsigned char)(size * 8),
                  .rtm_table = RT_TABLE_LOCAL,
                  .rtm_scope = RT_SCOPE_HOST,
                  .rtm_type = RTN_LOCAL},
        .device_field = {RTA_LENGTH(sizeof request.device), RTA_OIF},
        .device = LOOPBACK_DEVICE,
        .address_field = {(unsigned short)RTA_LENGTH(size), RTA_DST},
    };
    memcpy(request.address, address->bytes + sizeof address->bytes - size, size);
    SCOPED(drop_fd) int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (kernel < 0 || send(kernel, &request, request.header.nlmsg_len, 0) < 0)
        return false;
    routed[routed_count++] = *address;
    return true;
}

static int open_at(int type, const struct address *address, uint16_t port) {
    union socket_address place;
    socklen_t size = address_to_socket(address, port, false, &place);
    SCOPED(drop_fd) int fd = socket(place.any.sa_family, type | SOCK_CLOEXEC, 0);
    bool opened = fd >= 0 && (address_is_loopback(address) || make_local(address)) &&
                  (address_is_v4(address) || set_option(fd, IPPROTO_IP, IP_FREEBIND, 1)) &&
                  (type != SOCK_STREAM || set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1)) &&
                  bind(fd, &place.any, size) == 0 && (type != SOCK_STREAM || listen(fd, 8) == 0);
    return opened ? take_fd(&fd) : -1;
}

int stand_in_bind(const struct address *address, uint16_t port) {
    return open_at(SOCK_DGRAM, address, port);
}

static void do_nothing(int signal_number) {
    (void)signal_number;
}

/* A guest can make its socket block for ever, so a timer breaks init's waits while this is on. */
static void set_patience(bool on) {
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    static bool has_handler;
    if (!has_handler)
        has_handler = !sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    struct timeval period = {.tv_usec = on ? PATIENCE_US : 0};
    int saved = errno;
    pthread_sigmask(on ? SIG_UNBLOCK : SIG_BLOCK, &alarm, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    errno = saved;
}

int stand_in_connect_briefly(int socket, const void *address, socklen_t size) {
    int flags = fcntl(socket, F_GETFL);
    bool blocks = !(flags & O_NONBLOCK);
    set_patience(true);
    if (blocks)
        fcntl(socket, F_SETFL, flags | O_NONBLOCK);
    int error = connect(socket, address, size) < 0 ? errno : 0;
    /* On the loopback it has most often been made by now. */
    if (blocks && error == EINPROGRESS)
        error = connect(socket, address, size) < 0 ? errno : 0;
    if (blocks)
        fcntl(socket, F_SETFL, flags);
    set_patience(false);
    return blocks && (error == EALREADY || error == EAGAIN) ? EINTR : error;
}

void stand_in_let_go(int *socket) {
    if (*socket < 0)
        return;
    set_patience(true);
    drop_fd(socket);
    set_patience(false);
}

static union socket_address place_of(int socket) {
    union socket_address own = {0};
    getsockname(socket, &own.any, &(socklen_t){sizeof own});
    return own;
}

static bool is_same_place(union socket_address a, union socket_address b) {
    struct address addresses[2];
    uint16_t ports[2];
    return address_from_socket(&a, sizeof a, &addresses[0], &ports[0]) &&
           address_from_socket(&b, sizeof b, &addresses[1], &ports[1]) && ports[0] == ports[1] &&
           address_equal(&addresses[0], &addresses[1]);
}

/* Another program may connect while the listener is there, and is turned away. */
static int join(int guest, int listener, const union socket_address *place, socklen_t size) {
    if (connect(guest, &place->any, size) < 0 && errno != EINPROGRESS)
        return -1;
    union socket_address expected = place_of(guest);
    for (int strangers = 0; strangers < 8; strangers++) {
        union socket_address peer = {0};
        int end =
            accept4(listener, &peer.any, &(socklen_t){sizeof peer}, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (end < 0 || is_same_place(peer, expected))
            return end;
        close(end);
    }
    errno = EINTR;
    return -1;
}

int stand_in_connect(int guest, const struct address *address, uint16_t port) {
    int family = 0;
    getsockopt(guest, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family});
    SCOPED(drop_fd) int listener = init_has_deputy() ? -1 : open_at(SOCK_STREAM, address, port);
    /* The deputy can make no route, and a guest's own server may have the port on every address.
     * The peer is then a stranger. */
    if (listener < 0 && (init_has_deputy() || !address_is_loopback(address))) {
        address = address_is_v4(address) ? &loopback_v4 : &loopback_v6;
        listener = open_at(SOCK_STREAM, address, 0);
        port = ntohs(place_of(listener).v4.sin_port);
    }
    /* The other end inherits it, so a gate that dies does not look like a reply that ended. */
    struct linger reset = {.l_onoff = 1};
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_LINGER, &reset, sizeof reset) < 0)
        return -1;
    union socket_address place;
    socklen_t size = address_to_socket(address, port, family == AF_INET6, &place);
    set_patience(true);
    int end = join(guest, listener, &place, size);
    set_patience(false);
    if (end < 0 && errno == EINTR) {
        stand_in_disconnect(guest);
        errno = ETIMEDOUT;
    }
    return end;
}

void stand_in_disconnect(int guest) {
    int error;
    if (connect(guest, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr)) == 0)
        getsockopt(guest, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
}
