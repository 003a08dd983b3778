#include "jail/init/overlay.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/overlay_dir.h"
#include "base/path.h"
#include "base/scope.h"
#include "jail/init/init.h"
#include "jail/init/mounts.h"
#include "jail/init/place.h"
#include "jail/init/rename_operand.h"
#include "jail/landlock.h"

/* The work dir as the host has it, and as guests see it. */
static int lower = -1, root = -1;

bool overlay_holds(const char *host_path) {
    return *init.plan.stage && path_below(init.plan.work_dir, host_path);
}

static int open_folder(const char *path, const char *name) {
    path = path_join(&init.arena, path, name);
    int folder = file_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    if (folder < 0)
        init_fail(HUTCH_SYSTEM, "cannot open %s for the stage: %m", path);
    return folder;
}

/* The overlay's options would give a meaning to commas and colons in a path. */
static const char *name_of(int folder) {
    return arena_format(&init.arena, "/proc/self/fd/%d", folder);
}

void overlay_mount(int ruleset) {
    if (!*init.plan.stage)
        return;
    lower = open_folder(init.plan.work_dir, "");
    /* It stays open, and locked, until init ends. */
    int layer = open_folder(init.plan.stage, STAGE_LAYER);
    must(flock(layer, LOCK_EX), "lock the stage");
    SCOPED(drop_fd) int scratch = open_folder(init.plan.stage, STAGE_SCRATCH);
    /* Without "volatile", the unmount would sync the whole file system. */
    const char *const options[] = {
        "lowerdir",  name_of(lower), "upperdir", name_of(layer), "workdir", name_of(scratch),
        "userxattr", NULL,           "volatile", NULL,           NULL};
    root = mount_new("overlay", options, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV, lower, "");
    if (root < 0)
        init_fail(HUTCH_UNSUPPORTED,
                  "cannot stage %s: %m; that takes the kernel's overlay file system, a work dir "
                  "with no mount inside it, and XDG_DATA_HOME on a local file system",
                  init.plan.work_dir);
    /* The supervisor's rules name the host's inodes. */
    FOR_EACH (mount, init.plan.mounts) {
        if (!overlay_holds(mount->host))
            continue;
        SCOPED(drop_fd) int fd = file_open(AT_FDCWD, mount->host, O_PATH, RESOLVE_NO_SYMLINKS);
        if (fd < 0 || !landlock_allow(ruleset, landlock_abi(), fd, mount->type,
                                      mount->writable ? LANDLOCK_WRITE : LANDLOCK_READ))
            init_fail(HUTCH_SYSTEM, "cannot grant %s in the stage: %m", mount->host);
    }
}

int overlay_open_original(const char *host_path, int flags) {
    const char *below = overlay_holds(host_path) ? path_below(init.plan.work_dir, host_path) : NULL;
    return below ? file_open(lower, *below ? below : ".", flags,
                             RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS)
                 : -1;
}

/* The host's mounts have left init's tree, so /proc counts from the top of the work dir's. */
const char *overlay_host_path(struct arena *arena, const char *shown) {
    const char *host = init.plan.work_dir;
    const char *above = file_read_link(arena, path_join(arena, "/proc", own_fd_link(lower).text));
    for (; above && !path_below(above, shown) && !arena->failed; above = path_parent(arena, above))
        host = path_parent(arena, host);
    return above && !arena->failed ? path_join(arena, host, path_below(above, shown)) : NULL;
}

static void forget_names(void) {
    must(mount_forget_names(root) ? 0 : -1, "refresh the stage");
}

bool overlay_refresh(void) {
    if (root >= 0)
        run_unconfined(forget_names);
    return root >= 0;
}

static void prepare_operand(const struct seccomp_notif *call, enum rename_side side) {
    SCRATCH_ARENA(arena);
    struct rename_operand operand;
    struct stat info;
    SCOPED(drop_fd) int folder =
        rename_operand_read(call, side, &operand) ? rename_operand_open_folder(call, &operand) : -1;
    if (folder < 0 || fstatat(folder, operand.name, &info, AT_SYMLINK_NOFOLLOW) < 0 ||
        !S_ISDIR(info.st_mode))
        return;
    SCOPED(place_close) struct place parent = place_of(&arena, folder);
    if (parent.fd < 0)
        return;
    SCOPED(drop_fd) int original =
        overlay_open_original(path_join(&arena, parent.host, operand.name), O_PATH | O_DIRECTORY);
    if (original >= 0)
        overlay_dir_rebuild(folder, operand.name);
}

void overlay_prepare_rename(const struct seccomp_notif *call) {
    if (lower < 0)
        return;
    prepare_operand(call, RENAME_FROM);
    if (call->data.nr == SYS_renameat2 && call->data.args[4] & RENAME_EXCHANGE)
        prepare_operand(call, RENAME_TO);
}
