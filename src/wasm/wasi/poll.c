/* poll_oneoff */
#include <poll.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "wasm/wasi/host.h"

enum { MAX_SUBSCRIPTIONS = MAX_DESCRIPTORS };

/* A copy, since the guest's events may be written over its subscriptions. */
static struct waiter {
    struct wasi_subscription asked;
    uint64_t deadline;
    int error;
} waiters[MAX_SUBSCRIPTIONS];
static struct pollfd polled[MAX_SUBSCRIPTIONS];

static int prepare(struct wasi *wasi, struct waiter *waiter, struct pollfd *poll, uint64_t now) {
    const struct wasi_subscription *asked = &waiter->asked;
    if (asked->kind == EVENT_CLOCK) {
        clockid_t clock;
        CHECK(clock_of(asked->subject, &clock));
        if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC)
            return ENOTSUP;
        bool absolute = asked->clock_flags & CLOCK_IS_ABSOLUTE;
        uint64_t start = clock == CLOCK_MONOTONIC ? now : clock_read(clock);
        waiter->deadline =
            clock_after(now, absolute ? clock_left(start, asked->timeout) : asked->timeout);
        return 0;
    }
    struct descriptor *file;
    CHECK(descriptor_get(wasi, asked->subject, RIGHT_POLL, &file));
    *poll = (struct pollfd){file->fd, asked->kind == EVENT_READ ? POLLIN : POLLOUT, 0};
    return 0;
}

static struct wasi_event event_of(const struct waiter *waiter, const struct pollfd *poll) {
    int readable = 0;
    if (poll->revents & POLLIN)
        ioctl(poll->fd, FIONREAD, &readable);
    return (struct wasi_event){
        .userdata = waiter->asked.userdata,
        .error = wasi_errno_of(poll->revents & POLLERR ? EPIPE : waiter->error),
        .kind = waiter->asked.kind,
        .bytes = readable > 0 ? (uint64_t)readable : 0,
        .flags = poll->revents & POLLHUP ? EVENT_HANGUP : 0,
    };
}

HOST_FUNCTION(poll_oneoff) {
    uint32_t count = U32(2), ready = 0;
    if (count == 0 || count > MAX_SUBSCRIPTIONS)
        return EINVAL;
    const uint8_t *given = guest_bytes(wasi, U32(0), count * sizeof(struct wasi_subscription));
    if (!given)
        return EFAULT;
    uint64_t now = clock_now(), soonest = NEVER;
    for (uint32_t i = 0; i < count; i++) {
        struct waiter *waiter = &waiters[i];
        memcpy(&waiter->asked, given + i * sizeof waiter->asked, sizeof waiter->asked);
        if (waiter->asked.kind > EVENT_WRITE)
            return EINVAL;
        polled[i] = (struct pollfd){.fd = -1};
        waiter->deadline = NEVER;
        waiter->error = prepare(wasi, waiter, &polled[i], now);
        if (waiter->error)
            waiter->deadline = now;
        if (waiter->deadline < soonest)
            soonest = waiter->deadline;
    }

    while (!ready) {
        struct timespec timeout = timespec_of(clock_left(clock_now(), soonest));
        CHECK(errno_if(ppoll(polled, count, soonest == NEVER ? NULL : &timeout, NULL) < 0 &&
                       errno != EINTR));
        now = clock_now();
        for (uint32_t i = 0; i < count; i++) {
            if (!polled[i].revents && waiters[i].deadline > now)
                continue;
            struct wasi_event event = event_of(&waiters[i], &polled[i]);
            CHECK(guest_put(wasi, U32(1) + ready++ * sizeof event, &event, sizeof event));
        }
    }
    return guest_put32(wasi, U32(3), ready);
}
