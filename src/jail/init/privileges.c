#include "jail/init/privileges.h"

#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/scope.h"
#include "filters.h"
#include "jail/init/init.h"

void privileges_seal(void) {
    long root_is_ordinary = SECBIT_NOROOT | SECBIT_NOROOT_LOCKED;
    must(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L), "forbid new privileges");
    must(prctl(PR_SET_SECUREBITS, root_is_ordinary, 0L, 0L, 0L), "make root an ordinary user");
    for (long capability = 0; prctl(PR_CAPBSET_DROP, capability, 0L, 0L, 0L) == 0;)
        capability++;
    must(errno == EINVAL ? 0 : -1, "empty the bounding set");
}

#define PROGRAM(filter) ((struct sock_fprog){COUNT(filter), (struct sock_filter *)(filter)})

bool privileges_drop(const struct runner_spec *spec, int *listener) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capset, &header, none) < 0)
        return false;
    if (spec->kind != RUNNER_NATIVE) {
        *listener = -1;
        if (spec->read_only &&
            syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &PROGRAM(read_only_filter)) < 0)
            return false;
        return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &PROGRAM(worker_filter)) == 0;
    }
    struct sock_fprog filter = spec->spawn ? PROGRAM(native_filter) : PROGRAM(no_spawn_filter);
    if (init.limits.user == 0)
        filter = spec->spawn ? PROGRAM(root_filter) : PROGRAM(root_no_spawn_filter);
    *listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                             &filter);
    return *listener >= 0;
}
