#include "jail/delegation.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/scope.h"
#include "base/text.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* Root may write to every cgroup, so for root only systemd's mark shows that one was handed over.
 */
static bool is_ours(int dir) {
    char mark;
    if (geteuid() == 0)
        return fgetxattr(dir, "user.delegate", &mark, 1) == 1 ||
               fgetxattr(dir, "trusted.delegate", &mark, 1) == 1;
    return faccessat(dir, ".", W_OK, 0) == 0 && faccessat(dir, "cgroup.procs", W_OK, 0) == 0;
}

/* A cgroup that holds processes cannot give controllers to children, so the sandbox's cgroup
 * becomes a sibling of the caller's. It must not be a way out of the caller's own memory limit. */
int delegated_cgroup_open(void) {
    SCOPED(drop_fd) int root = open(CGROUP_ROOT, O_PATH | O_DIRECTORY | O_CLOEXEC);
    char text[PATH_MAX];
    if (root < 0 || faccessat(root, "cgroup.controllers", F_OK, 0) < 0 ||
        !file_read_small(AT_FDCWD, "/proc/self/cgroup", text, sizeof text))
        return -1;
    char *path = strstr(text, "0::/");
    if (!path)
        return -1;
    path += strlen("0::/");
    path[strcspn(path, "\n")] = '\0';
    SCOPED(drop_fd) int own = file_open(root, path, O_PATH | O_DIRECTORY, RESOLVE_BENEATH);
    if (own < 0 || !file_read_small(own, "memory.max", text, sizeof text) ||
        !text_starts(text, "max") || faccessat(own, "pids.max", F_OK, 0) < 0)
        return -1;
    SCOPED(drop_fd) int parent = file_open(own, "..", O_RDONLY | O_DIRECTORY, RESOLVE_NO_XDEV);
    return parent >= 0 && is_ours(parent) ? take_fd(&parent) : -1;
}
