#include "jail/init/broker.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/scope.h"
#include "jail/init/deputy/deputy.h"
#include "jail/init/forks.h"
#include "jail/init/git_broker.h"
#include "jail/init/init.h"
#include "jail/init/network.h"
#include "jail/init/overlay.h"
#include "jail/init/own_folders.h"
#include "jail/init/tracee.h"

/* A real memfd's pages would be out of the watch's sight, so the guest gets a nameless file. */
static int give_memory_file(int listener, const struct seccomp_notif *call) {
    uint64_t flags = call->data.args[1];
    if (init.cgroup >= 0 || flags & MFD_HUGETLB)
        return init.cgroup >= 0 ? TRACEE_CONTINUE : EINVAL;
    int file = own_nameless_file();
    return tracee_give(listener, call->id, &file, flags & MFD_CLOEXEC);
}

/* From Linux 6.6, init and the guest that waits for it take turns on one core. */
void broker_adopt(struct runner *runner, int listener) {
    enum { SYNC_WAKE_UP = 1 };
    runner->listener = listener;
    ioctl(listener, SECCOMP_IOW(4, uint64_t), SYNC_WAKE_UP);
}

void broker_answer(struct runner *runner) {
    struct seccomp_notif call = {0};
    if (ioctl(runner->listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0 ||
        (init_has_deputy() && deputy_answer(runner, &call)))
        return;
    switch (call.data.nr) {
    case SYS_memfd_create:
        tracee_answer(runner->listener, call.id, give_memory_file(runner->listener, &call));
        break;
    case SYS_rt_sigaction:
        tracee_answer(runner->listener, call.id, forks_answer_child_handler(&call));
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
#ifdef SYS_chmod
    case SYS_chmod:
#endif
    case SYS_fchmod:
    case SYS_fchmodat:
        deputy_answer(runner, &call);
        break;
    default:
        tracee_answer(runner->listener, call.id, forks_answer(runner, &call));
    }
}
