/* poll by select, since the poll of macOS cannot wait for a terminal or another device. */
#include <sys/select.h>

#include "base/clock.h"
#include "base/scope.h"

/* Far more than an fd_set holds, which _DARWIN_UNLIMITED_SELECT allows. */
enum { MAX_DESCRIPTORS = 1 << 16 };

struct set {
    _Alignas(fd_set) uint8_t bits[MAX_DESCRIPTORS / 8];
};

static void add(struct set *set, int fd) {
    set->bits[fd / 8] |= 1U << fd % 8;
}

static bool has(const struct set *set, int fd) {
    return set->bits[fd / 8] >> fd % 8 & 1;
}

int linux_ppoll(struct pollfd *events, size_t count, const struct timespec *timeout) {
    static const struct timespec no_time;
    struct set readable = {0}, writable = {0};
    int end = 0, ready = 0;
    for (struct pollfd *event = events; event < events + count; event++) {
        int fd = event->fd;
        event->revents =
            fd >= MAX_DESCRIPTORS || (fd >= 0 && fcntl(fd, F_GETFD) < 0) ? POLLNVAL : 0;
        if (event->revents)
            timeout = &no_time;
        if (fd < 0 || event->revents)
            continue;
        end = fd < end ? end : fd + 1;
        if (event->events & POLLIN)
            add(&readable, fd);
        if (event->events & POLLOUT)
            add(&writable, fd);
    }
    /* It refuses to wait for years. */
    struct timeval longest = {1000000};
    if (timeout && timeout->tv_sec < longest.tv_sec)
        longest = (struct timeval){timeout->tv_sec, (suseconds_t)(timeout->tv_nsec / 1000)};
    if (select(end, (fd_set *)&readable, (fd_set *)&writable, NULL, timeout ? &longest : NULL) < 0)
        return -1;
    for (struct pollfd *event = events; event < events + count; event++) {
        if (event->fd >= 0 && !event->revents)
            event->revents = (short)(event->events & ((has(&readable, event->fd) ? POLLIN : 0) |
                                                      (has(&writable, event->fd) ? POLLOUT : 0)));
        ready += event->revents != 0;
    }
    return ready;
}

int linux_poll(struct pollfd *events, size_t count, int milliseconds) {
    struct timespec timeout = timespec_of((uint64_t)milliseconds * MILLISECOND);
    return linux_ppoll(events, count, milliseconds < 0 ? NULL : &timeout);
}

int linux_timedlock(pthread_mutex_t *lock, const struct timespec *deadline) {
    while (pthread_mutex_trylock(lock)) {
        if (clock_read(CLOCK_REALTIME) > nanoseconds_of(*deadline))
            return ETIMEDOUT;
        usleep(1000);
    }
    return 0;
}
