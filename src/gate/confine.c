#include "gate/confine.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "filters.h"
#include "jail/landlock.h"
#include "policy/upstream.h"

/* Libraries, certificates, and what looking up a name takes. Files in /etc are replaced while the
 * gate lives, and a rule holds for one inode, so the whole folder is named. */
static const char *const needed[] = {
    "/etc",
    "/lib",
    "/lib64",
    "/usr",
    "/run/avahi-daemon/socket",
    "/run/nscd/socket",
    "/run/systemd/resolve/io.systemd.Resolve",
};

static void allow_reading(int ruleset, int abi, const char *path) {
    SCOPED(drop_fd) int fd = path ? open(path, O_PATH | O_CLOEXEC) : -1;
    struct stat info;
    if (fd >= 0 && fstat(fd, &info) == 0)
        landlock_allow(ruleset, abi, fd, info.st_mode, LANDLOCK_READ);
}

static bool limit_files(void) {
    int abi = landlock_abi();
    SCOPED(drop_fd) int ruleset = landlock_closed_ruleset(abi);
    for (size_t i = 0; i < COUNT(needed); i++)
        allow_reading(ruleset, abi, needed[i]);
    SCRATCH_ARENA(arena);
    allow_reading(ruleset, abi,
                  path_parent(&arena, file_resolve(&arena, "/", "/etc/resolv.conf", NULL)));
    for (const char *const *name = upstream_trust_variables; *name; name++)
        allow_reading(ruleset, abi, getenv(*name));
    return abi > 0 && landlock_enter(ruleset);
}

bool confine_gate(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    struct sock_fprog filter = {COUNT(gate_filter), (struct sock_filter *)gate_filter};
    return prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
           prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) == 0 && limit_files() &&
           syscall(SYS_capset, &header, none) == 0 &&
           syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0;
}
