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
#include "jail/init/place.h"
#include "jail/init/runner.h"

void privileges_seal(void) {
    long root_is_ordinary = SECBIT_NOROOT | SECBIT_NOROOT_LOCKED;
    must(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L), "forbid new privileges");
    must(prctl(PR_SET_SECUREBITS, root_is_ordinary, 0L, 0L, 0L), "make root an ordinary user");
    for (long capability = 0; prctl(PR_CAPBSET_DROP, capability, 0L, 0L, 0L) == 0;)
        capability++;
    must(errno == EINVAL ? 0 : -1, "empty the bounding set");
}

#define PROGRAM(filter) ((struct sock_fprog){COUNT(filter), (struct sock_filter *)(filter)})

static int load(struct sock_fprog filter, unsigned flags) {
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
}

bool privileges_drop(const struct runner_spec *spec, int *listener) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capset, &header, none) < 0 ||
        (spec->read_only && load(PROGRAM(read_only_filter), 0) < 0))
        return false;
    if (!runner_has_listener(spec))
        return load(PROGRAM(worker_filter), 0) == 0;
    unsigned variant = (spec->spawn ? FILTER_SPAWN : 0) | (init.limits.user ? 0 : FILTER_ROOT) |
                       (spec->datagrams ? FILTER_DATAGRAMS : 0) |
                       (*init.plan.stage ? FILTER_STAGE : 0) | (places_exist() ? FILTER_GIT : 0);
    /* A signal must not make a guest repeat a call that init has begun to carry out. */
    unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    *listener = load(
        spec->kind == RUNNER_NATIVE ? native_filters[variant] : PROGRAM(component_filter), flags);
    return *listener >= 0;
}
