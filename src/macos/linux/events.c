/* epoll and timerfd, by kqueue. A timer is a queue of its own, which is readable once it is due. */
#include <sys/event.h>

/* No child inherits it. */
int linux_event_queue(void) {
    return kqueue();
}

int epoll_ctl(int queue, int operation, int fd, const struct epoll_event *event) {
    struct stat info;
    if (!event->events)
        return 0;
    /* As on Linux; a queue would never tell of the end of a file, or of /dev/null. */
    if (operation == EPOLL_CTL_ADD && fstat(fd, &info) == 0 && !S_ISFIFO(info.st_mode) &&
        !S_ISSOCK(info.st_mode) && !isatty(fd))
        return linux_fail(EPERM);
    struct kevent change = {(uintptr_t)fd, EVFILT_READ, EV_ADD | EV_ONESHOT,
                            .udata = (void *)(uintptr_t)event->data.u32};
    return kevent(queue, &change, 1, NULL, 0, NULL);
}

int epoll_wait(int queue, struct epoll_event *event, __attribute__((unused)) int one,
               __attribute__((unused)) int forever) {
    struct kevent fired = {0};
    int count = kevent(queue, NULL, 0, &fired, 1, NULL);
    event->data.u32 = (uint32_t)(uintptr_t)fired.udata;
    return count;
}

int timerfd_settime(int timer, __attribute__((unused)) int flags, const struct itimerspec *time,
                    __attribute__((unused)) void *null) {
    struct kevent past,
        next = {0, EVFILT_TIMER, EV_ADD | EV_ONESHOT, NOTE_SECONDS, time->it_value.tv_sec};
    kevent(timer, NULL, 0, &past, 1, &(struct timespec){0});
    return kevent(timer, &next, 1, NULL, 0, NULL);
}
