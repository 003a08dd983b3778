#include "jail/init/mounts.h"

#include <fcntl.h>
#include <linux/stat.h>
#include <sys/syscall.h>

#include "base/scope.h"

bool mount_identify(int dir, const char *name, struct identity *out) {
    struct statx info;
    if (syscall(SYS_statx, dir, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW,
                STATX_TYPE | STATX_INO | STATX_MNT_ID, &info) < 0)
        return false;
    *out = (struct identity){info.stx_mnt_id, info.stx_ino, info.stx_mode & S_IFMT};
    return true;
}

static int attach(int *mount, int dir, const char *name) {
    unsigned flags = MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH;
    return syscall(SYS_move_mount, *mount, "", dir, name, flags) < 0 ? -1 : take_fd(mount);
}

static bool change(int mount, unsigned flags, struct mount_attr attributes) {
    return syscall(SYS_mount_setattr, mount, "", AT_EMPTY_PATH | flags, &attributes,
                   sizeof attributes) == 0;
}

int mount_new(const char *type, const char *const *options, unsigned attributes, int dir,
              const char *name) {
    SCOPED(drop_fd) int context = (int)syscall(SYS_fsopen, type, FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    for (; *options; options += 2)
        if (syscall(SYS_fsconfig, context, options[1] ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG,
                    options[0], options[1], 0) < 0)
            return -1;
    if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -1;
    SCOPED(drop_fd) int mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, attributes);
    return mount < 0 ? -1 : attach(&mount, dir, name);
}

/* Any reconfiguration does that, also one that changes nothing. */
bool mount_forget_names(int mount) {
    SCOPED(drop_fd) int context = (int)syscall(SYS_fspick, mount, "", FSPICK_CLOEXEC | FSPICK_EMPTY_PATH);
    return context >= 0 &&
           syscall(SYS_fsconfig, context, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0) == 0;
}

int mount_copy(int source_dir, const char *source, unsigned attributes, int dir, const char *name) {
    unsigned flags =
        OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW;
    SCOPED(drop_fd) int copy = (int)syscall(SYS_open_tree, source_dir, source, flags);
    if (copy < 0 || (attributes && !mount_restrict_all(copy, attributes)))
        return -1;
    return attach(&copy, dir, name);
}

int mount_uncovered(int dir) {
    return (int)syscall(SYS_open_tree, dir, "",
                        OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH);
}

int mount_by_path(const char *source, const char *place) {
    return (int)syscall(SYS_mount, source, place, NULL, MS_BIND | MS_REC, NULL);
}

bool mount_restrict(int mount, unsigned attributes) {
    return change(mount, 0, (struct mount_attr){.attr_set = attributes});
}

/* Private, so that what the host mounts later does not show up without them. */
bool mount_restrict_all(int mount, unsigned attributes) {
    return change(mount, AT_RECURSIVE,
                  (struct mount_attr){.attr_set = attributes, .propagation = MS_PRIVATE});
}

bool mount_set_propagation(int mount, unsigned propagation) {
    return change(mount, AT_RECURSIVE, (struct mount_attr){.propagation = propagation});
}

bool mount_make_writable(int mount) {
    return change(mount, 0, (struct mount_attr){.attr_clr = MOUNT_ATTR_RDONLY});
}
