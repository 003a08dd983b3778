#include "jail/init/tracee.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/file.h"
#include "base/scope.h"
#include "jail/init/init.h"

#define PIDFD_OF_THREAD O_EXCL /* From Linux 6.9. */

static ssize_t read_some(const struct seccomp_notif *call, uint64_t address, void *into,
                         size_t size) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's.
    struct iovec here = {into, size}, there = {(void *)address, size};
    return process_vm_readv((pid_t)call->pid, &here, 1, &there, 1, 0);
}

bool tracee_read(const struct seccomp_notif *call, uint64_t address, void *into, size_t size) {
    errno = EFAULT;
    return read_some(call, address, into, size) == (ssize_t)size;
}

/* The read stops short at a page that is not mapped. */
bool tracee_read_text(const struct seccomp_notif *call, uint64_t address, char *into, size_t size) {
    ssize_t got = read_some(call, address, into, size);
    if (got < 0)
        return false;
    errno = (size_t)got == size ? ENAMETOOLONG : EFAULT;
    return memchr(into, '\0', (size_t)got) != NULL;
}

static pid_t process_of(pid_t thread) {
    char path[32], status[512];
    snprintf(path, sizeof path, "%d/status", thread);
    file_read_small(init.proc, path, status, sizeof status);
    const char *line = strstr(status, "\nTgid:");
    return line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : thread;
}

int tracee_take_fd(const struct seccomp_notif *call, int fd) {
    SCOPED(drop_fd) int guest = (int)syscall(SYS_pidfd_open, call->pid, PIDFD_OF_THREAD);
    if (guest < 0 && errno == EINVAL)
        guest = (int)syscall(SYS_pidfd_open, process_of((pid_t)call->pid), 0);
    return guest < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, guest, fd, 0);
}

void tracee_answer(int listener, uint64_t id, int error) {
    struct seccomp_notif_resp answer = {.id = id};
    if (error == TRACEE_CONTINUE)
        answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else
        answer.error = -error;
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}
