#include "jail/init/privileges.h"

#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/scope.h"
#include "filters.h"
#include "jail/init/forks.h"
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

bool privileges_keep_only(unsigned capabilities) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {
        {capabilities, capabilities, capabilities}};
    return syscall(SYS_capset, &header, sets) == 0;
}

/* With no new privileges, not even root gets its capabilities back from an exec. */
void privileges_give_up(void) {
    must(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L), "forbid new privileges");
    must(privileges_keep_only(0) ? 0 : -1, "drop capabilities");
}

static struct sock_fprog filter_for_native(const struct runner_spec *spec) {
    unsigned spawn = spec->spawn && !forks_are_counted() ? FILTER_SPAWN : 0;
    if (init_has_deputy())
        return native_filters[spawn | FILTER_DEPUTY | (init.hides_files ? FILTER_HIDES : 0)];
    unsigned root = init.limits.user ? 0 : FILTER_ROOT;
    if (spec->resident.enters_cells)
        return cell_filters[spawn | root];
    return native_filters[spawn | root | (spec->datagrams ? FILTER_DATAGRAMS : 0) |
                          (*init.plan.stage ? FILTER_STAGE : 0) |
                          (places_exist() ? FILTER_GIT : 0)];
}

static struct sock_fprog filter_for(const struct runner_spec *spec) {
    if (spec->kind == RUNNER_NATIVE)
        return filter_for_native(spec);
    if (spec->kind != RUNNER_COMPONENT)
        return PROGRAM(worker_filter);
    return init_has_deputy() ? PROGRAM(plain_component_filter) : PROGRAM(component_filter);
}

bool privileges_drop(const struct runner_spec *spec, int *listener) {
    /* Landlock and the filter leave them good for little but setns. */
    unsigned for_cells = 1U << CAP_SYS_ADMIN | 1U << CAP_SYS_CHROOT;
    if (!privileges_keep_only(spec->resident.enters_cells ? for_cells : 0) ||
        (spec->read_only && load(PROGRAM(read_only_filter), 0) < 0))
        return false;
    struct sock_fprog filter = filter_for(spec);
    /* A signal must not make a guest repeat a call that init has begun to carry out. */
    unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    if (!runner_has_listener(spec))
        return load(filter, 0) == 0;
    if (spec->kind == RUNNER_NATIVE || !init_has_deputy())
        return (*listener = load(filter, flags)) >= 0;
    /* A worker's own filter allows no other after it. */
    *listener = load(init.hides_files ? PROGRAM(hiding_worker_deputy_filter)
                                      : PROGRAM(worker_deputy_filter),
                     flags);
    return *listener >= 0 && load(filter, 0) == 0;
}
