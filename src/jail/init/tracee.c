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

bool tracee_needs_proc(void) {
    static int answer = -1;
    if (answer < 0)
        answer = process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) < 0;
    return answer;
}

static ssize_t copy(const struct seccomp_notif *call, uint64_t address, void *own, size_t size,
                    bool writes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's.
    struct iovec here = {own, size}, there = {(void *)address, size};
    if (!tracee_needs_proc())
        return (writes ? process_vm_writev : process_vm_readv)((pid_t)call->pid, &here, 1, &there,
                                                               1, 0);
    char path[32];
    snprintf(path, sizeof path, "%u/mem", call->pid);
    SCOPED(drop_fd) int memory = openat(init.proc, path, (writes ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
    return (writes ? pwritev : preadv)(memory, &here, 1, (off_t)address);
}

bool tracee_write(const struct seccomp_notif *call, uint64_t address, void *data, size_t size) {
    return copy(call, address, data, size, true) == (ssize_t)size;
}

bool tracee_read(const struct seccomp_notif *call, uint64_t address, void *into, size_t size) {
    errno = EFAULT;
    return copy(call, address, into, size, false) == (ssize_t)size;
}

/* The read stops short at a page that is not mapped. */
bool tracee_read_text(const struct seccomp_notif *call, uint64_t address, char *into, size_t size) {
    enum { USUAL_SIZE = 256 };
    ssize_t got = copy(call, address, into, size < USUAL_SIZE ? size : USUAL_SIZE, false);
    if (got == USUAL_SIZE && !memchr(into, '\0', USUAL_SIZE))
        got = copy(call, address, into, size, false);
    if (got < 0)
        return false;
    errno = (size_t)got == size ? ENAMETOOLONG : EFAULT;
    return memchr(into, '\0', (size_t)got) != NULL;
}

struct status {
    char text[2048];
};

static void read_status(const struct seccomp_notif *call, struct status *into) {
    char path[32];
    snprintf(path, sizeof path, "%u/status", call->pid);
    file_read_small(init.proc, path, into->text, sizeof into->text);
}

static uint64_t field_of(const struct status *status, const char *key, int base,
                         uint64_t otherwise) {
    const char *line = strstr(status->text, key);
    return line ? strtoull(line + strlen(key), NULL, base) : otherwise;
}

pid_t tracee_process(const struct seccomp_notif *call) {
    struct status status;
    read_status(call, &status);
    return (pid_t)field_of(&status, "\nTgid:", 10, call->pid);
}

mode_t tracee_umask(const struct seccomp_notif *call) {
    struct status status;
    read_status(call, &status);
    return (mode_t)field_of(&status, "\nUmask:", 8, init.umask);
}

/* The kernel offers a signal for the whole process to its first thread. */
bool tracee_has_signal(const struct seccomp_notif *call) {
    struct status status;
    read_status(call, &status);
    uint64_t pending = field_of(&status, "\nSigPnd:", 16, 0);
    if (field_of(&status, "\nTgid:", 10, 0) == call->pid)
        pending |= field_of(&status, "\nShdPnd:", 16, 0);
    return pending & ~field_of(&status, "\nSigBlk:", 16, UINT64_MAX);
}

int tracee_open_fd(const struct seccomp_notif *call, int fd) {
    char link[48];
    if (fd == AT_FDCWD)
        snprintf(link, sizeof link, "%u/cwd", call->pid);
    else
        snprintf(link, sizeof link, "%u/fd/%d", call->pid, fd);
    return openat(init.proc, link, O_PATH | O_CLOEXEC);
}

int tracee_take_fd(const struct seccomp_notif *call, int fd) {
    SCOPED(drop_fd) int guest = (int)syscall(SYS_pidfd_open, call->pid, PIDFD_OF_THREAD);
    if (guest < 0 && errno == EINVAL)
        guest = (int)syscall(SYS_pidfd_open, tracee_process(call), 0);
    return guest < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, guest, fd, 0);
}

/* The guest may have gone. */
static void send_answer(int listener, struct seccomp_notif_resp *answer) {
    must_not_run_out(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, answer), "answer a guest");
}

void tracee_answer(int listener, uint64_t id, int error) {
    struct seccomp_notif_resp answer = {.id = id};
    if (error == TRACEE_CONTINUE)
        answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else
        answer.error = -error;
    if (error != TRACEE_ANSWERED)
        send_answer(listener, &answer);
}

int tracee_give(int listener, uint64_t id, int *fd, bool closes_on_exec) {
    struct seccomp_notif_addfd gift = {
        .id = id, .srcfd = (uint32_t)*fd, .newfd_flags = closes_on_exec ? O_CLOEXEC : 0};
    struct seccomp_notif_resp answer = {
        .id = id, .val = *fd < 0 ? -1 : ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift)};
    /* Before the guest goes on: it could not run a file that init still had open for writing. */
    drop_fd(fd);
    if (answer.val < 0)
        return errno;
    send_answer(listener, &answer);
    return TRACEE_ANSWERED;
}
