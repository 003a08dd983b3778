#include "gate/datagrams.h"

#include <poll.h>
#include <string.h>

#include "base/scope.h"
#include "gate/dial.h"

/* Each sender in the jail has a socket of its own outside, so that answers find their way back.
 * The oldest makes room. */
enum { MAX_SENDERS = 16, MAX_DATAGRAM = 64 << 10 };

enum { STAND_IN = MAX_SENDERS, CLOSING };

struct flows {
    struct pollfd events[CLOSING + 1]; /* The senders' sockets come first. */
    struct sender {
        union socket_address address;
        socklen_t size;
    } senders[MAX_SENDERS];
    size_t opened;
    uint64_t sent, received;
};

static int socket_for(struct flows *flows, const struct route *route, const struct sender *sender) {
    for (size_t i = 0; i < MAX_SENDERS; i++)
        if (flows->events[i].fd >= 0 &&
            !memcmp(&flows->senders[i].address, &sender->address, sender->size))
            return flows->events[i].fd;
    size_t place = flows->opened++ % MAX_SENDERS;
    int *fd = &flows->events[place].fd;
    flows->senders[place] = *sender;
    FOR_EACH (address, route->addresses) {
        drop_fd(fd);
        *fd = socket(address_is_v4(address) ? AF_INET : AF_INET6,
                     SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (!dial_begin(*fd, address, route->target.port))
            return *fd;
    }
    drop_fd(fd);
    return -1;
}

static void move_datagrams(struct flows *flows, const struct route *route) {
    char datagram[MAX_DATAGRAM];
    ssize_t size;
    for (size_t i = 0; i < MAX_SENDERS; i++) {
        const struct sender *sender = &flows->senders[i];
        if (flows->events[i].revents &&
            (size = recv(flows->events[i].fd, datagram, sizeof datagram, 0)) >= 0 &&
            sendto(flows->events[STAND_IN].fd, datagram, (size_t)size, MSG_DONTWAIT,
                   &sender->address.any, sender->size) >= 0)
            flows->received += (size_t)size;
    }
    struct sender sender = {.size = sizeof sender.address};
    if (flows->events[STAND_IN].revents &&
        (size = recvfrom(flows->events[STAND_IN].fd, datagram, sizeof datagram, MSG_DONTWAIT,
                         &sender.address.any, &sender.size)) >= 0 &&
        send(socket_for(flows, route, &sender), datagram, (size_t)size, 0) >= 0)
        flows->sent += (size_t)size;
}

void datagrams_relay(const struct passage *passage, const struct route *route, int stand_in) {
    struct flows flows = {
        {[STAND_IN] = {stand_in, POLLIN, 0}, [CLOSING] = {gate.closing, POLLIN, 0}}};
    for (size_t i = 0; i < MAX_SENDERS; i++)
        flows.events[i] = (struct pollfd){-1, POLLIN, 0};
    while (poll(flows.events, COUNT(flows.events), IDLE_MS) > 0 &&
           (flows.events[STAND_IN].revents || !flows.events[CLOSING].revents))
        move_datagrams(&flows, route);
    for (size_t i = 0; i < MAX_SENDERS; i++)
        drop_fd(&flows.events[i].fd);
    SCRATCH_ARENA(arena);
    audit_connection(&gate.audit, passage->call, target_format(&arena, &route->target),
                     address_format(route->addresses.at).text, flows.sent, flows.received);
}
