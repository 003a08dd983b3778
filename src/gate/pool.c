#include "gate/pool.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/thread.h"
#include "gate/gate.h"

/* For a connection that is still being made. */
#define LAST_CHANCE (500 * MILLISECOND)

enum { MAX_IDLE_THREADS = 8 };

static int events;
static atomic_int idle, busy;

static void *work(void *unused);

static bool add_thread(void) {
    pthread_t thread;
    idle++;
    if (thread_start(&thread, work, NULL, 0))
        return pthread_detach(thread) == 0;
    idle--;
    return false;
}

static void *work(void *unused) {
    for (;;) {
        struct epoll_event event;
        if (epoll_wait(events, &event, 1, -1) != 1)
            continue;
        busy++;
        idle--;
        struct source *source = event.data.ptr;
        source->serve(source);
        busy--;
        if (idle >= MAX_IDLE_THREADS)
            return unused;
        idle++;
    }
}

bool pool_start(void) {
    events = epoll_create1(EPOLL_CLOEXEC);
    gate.closing = eventfd(0, EFD_CLOEXEC);
    return events >= 0 && gate.closing >= 0 && add_thread() && add_thread();
}

static bool arm(int operation, struct source *source) {
    struct epoll_event wanted = {EPOLLIN | EPOLLONESHOT, {.ptr = source}};
    return epoll_ctl(events, operation, source->fd, &wanted) == 0;
}

bool pool_add(struct source *source) {
    return arm(EPOLL_CTL_ADD, source);
}

static void keep_one_idle(void) {
    if (idle == 0)
        add_thread();
}

void pool_resume(struct source *source) {
    keep_one_idle();
    /* Whoever waits for it would never be heard. */
    if (!arm(EPOLL_CTL_MOD, source))
        pool_finish();
}

void pool_retire(struct source *source) {
    keep_one_idle();
    epoll_ctl(events, EPOLL_CTL_DEL, source->fd, NULL);
}

int pool_busy_count(void) {
    return busy;
}

void pool_finish(void) {
    static atomic_flag has_begun = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&has_begun))
        return;
    eventfd_write(gate.closing, 1);
    uint64_t start = clock_now();
    for (uint64_t waited;
         busy > 1 && ((waited = clock_now() - start) < LAST_CHANCE || gate.flushing);) {
        struct timespec pause = timespec_of(waited < MILLISECOND ? 20 * MICROSECOND : MILLISECOND);
        nanosleep(&pause, NULL);
    }
    _exit(0);
}
