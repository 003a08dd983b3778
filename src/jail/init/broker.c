#include "jail/init/broker.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/scope.h"
#include "jail/init/git_broker.h"
#include "jail/init/init.h"
#include "jail/init/network.h"
#include "jail/init/overlay.h"
#include "jail/init/tracee.h"

/* A real memfd's pages would be out of the watch's sight, so the guest gets a nameless file on the
 * sandbox's tmpfs. Returns an errno, or zero once the guest has its answer. */
static int give_memory_file(int listener, const struct seccomp_notif *call) {
    uint64_t flags = call->data.args[1];
    if (flags & MFD_HUGETLB)
        return EINVAL;
    SCOPED(drop_fd) int file = open("/dev/shm", O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0777);
    struct seccomp_notif_addfd gift = {
        .id = call->id,
        .srcfd = (uint32_t)file,
        .newfd_flags = flags & MFD_CLOEXEC ? O_CLOEXEC : 0,
    };
    struct seccomp_notif_resp answer = {
        .id = call->id, .val = file < 0 ? -1 : ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift)};
    if (answer.val < 0)
        return errno;
    /* Before the guest goes on: it could not run a file that init still had open for writing. */
    drop_fd(&file);
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    return 0;
}

static void answer_memfd(const struct runner *runner, const struct seccomp_notif *call) {
    int error = init.cgroup >= 0 ? TRACEE_CONTINUE : give_memory_file(runner->listener, call);
    if (error)
        tracee_answer(runner->listener, call->id, error);
}

static void answer_spawn(struct runner *runner, const struct seccomp_notif *call) {
    bool is_runner = (pid_t)call->pid == runner->pid;
    if (!is_runner)
        call_note_once(runner, NOTE_SPAWN_REFUSED);
    tracee_answer(runner->listener, call->id, is_runner ? TRACEE_CONTINUE : EPERM);
}

/* From Linux 6.6, init and the guest that waits for it take turns on one core. */
void broker_adopt(struct runner *runner, int listener) {
    enum { SYNC_WAKE_UP = 1 };
    runner->listener = listener;
    ioctl(listener, SECCOMP_IOW(4, uint64_t), SYNC_WAKE_UP);
}

void broker_answer(struct runner *runner) {
    struct seccomp_notif call = {0};
    if (ioctl(runner->listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return;
    switch (call.data.nr) {
    case SYS_memfd_create:
        answer_memfd(runner, &call);
        break;
    case SYS_connect:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
        network_answer(runner, &call);
        break;
#ifdef SYS_rename
    case SYS_rename:
#endif
    case SYS_renameat:
    case SYS_renameat2:
        overlay_prepare_rename(&call);
        tracee_answer(runner->listener, call.id, git_broker_rename(runner, &call));
        break;
    default:
        answer_spawn(runner, &call);
    }
}
