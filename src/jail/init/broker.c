#include "jail/init/broker.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/scope.h"
#include "jail/init/init.h"

/* A real memfd's pages would be out of the watch's sight, so the guest gets a nameless file on the
 * sandbox's tmpfs. Returns an errno, or zero once the guest has its answer. */
static int give_memory_file(int listener, const struct seccomp_notif *call) {
    uint64_t flags = call->data.args[1];
    if (flags & MFD_HUGETLB)
        return EINVAL;
    SCOPED(drop_fd) int file = open("/dev/shm", O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0777);
    struct seccomp_notif_addfd answer = {
        .id = call->id,
        .flags = SECCOMP_ADDFD_FLAG_SEND,
        .srcfd = (uint32_t)file,
        .newfd_flags = flags & MFD_CLOEXEC ? O_CLOEXEC : 0,
    };
    return file < 0 || ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &answer) < 0 ? errno : 0;
}

void broker_answer(struct runner *runner) {
    struct seccomp_notif call = {0};
    if (ioctl(runner->listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return;
    struct seccomp_notif_resp answer = {.id = call.id};
    bool is_memfd = call.data.nr == SYS_memfd_create;
    if (is_memfd ? init.cgroup >= 0 : (pid_t)call.pid == runner->pid) {
        answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    } else if (is_memfd) {
        answer.error = -give_memory_file(runner->listener, &call);
        if (!answer.error)
            return;
    } else {
        answer.error = -EPERM;
        call_note_once(runner, NOTE_SPAWN_REFUSED);
    }
    ioctl(runner->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}
