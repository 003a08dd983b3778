#include "layer/owner.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct errand {
    long number, arguments[5], result;
    int error;
    char user_map[32], group_map[32];
};

static long attempt(const struct errand *errand) {
    const long *at = errand->arguments;
    return syscall(errand->number, at[0], at[1], at[2], at[3], at[4]);
}

static bool write_setting(const char *path, const char *text) {
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CLOEXEC);
    bool written = fd >= 0 && syscall(SYS_write, fd, text, strlen(text)) > 0;
    if (fd >= 0)
        syscall(SYS_close, fd);
    return written;
}

/* Runs in the caller's memory and with its descriptors, so it makes system calls and no more. */
__attribute__((no_sanitize("address"))) static int run(void *argument) {
    struct errand *errand = argument;
    if (write_setting("/proc/self/uid_map", errand->user_map) &&
        write_setting("/proc/self/setgroups", "deny") &&
        write_setting("/proc/self/gid_map", errand->group_map)) {
        errand->result = attempt(errand);
        errand->error = errno;
    }
    return 0;
}

long owner_call(long number, long a, long b, long c, long d, long e) {
    struct errand errand = {number, {a, b, c, d, e}, .error = EACCES};
    errand.result = attempt(&errand);
    if (errand.result >= 0 || errno != EACCES)
        return errand.result;
    snprintf(errand.user_map, sizeof errand.user_map, "%u %u 1", geteuid(), geteuid());
    snprintf(errand.group_map, sizeof errand.group_map, "%u %u 1", getegid(), getegid());
    alignas(16) char stack[16 << 10];
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    /* It ends with no signal, so an embedder's own waits never see it. */
    int child = clone(run, stack + sizeof stack,
                      CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_NEWUSER, &errand);
    if (child > 0)
        waitpid(child, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = errand.error;
    return errand.result;
}
