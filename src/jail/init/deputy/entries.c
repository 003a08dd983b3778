/* Makes, moves and removes names for guests. */
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/syscall.h>

#include "jail/init/deputy/access.h"
#include "jail/init/git_broker.h"
#include "jail/init/init.h"

static int find_free_name(const struct plea *plea, const uint64_t *args, bool for_folder,
                          struct spot *out) {
    int error = spot_find_name(plea, args[0], args[1], out);
    if (out->file >= 0 && (!error || out->wants_folder))
        return EEXIST;
    CHECK(error);
    return out->wants_folder && !for_folder ? ENOENT : access_to_change_name(plea, out);
}

PLEA_HANDLER(make_folder) {
    SPOT(spot);
    CHECK(find_free_name(plea, plea->args, true, &spot));
    umask(tracee_umask(&plea->call));
    return errno_if(mkdirat(spot.folder, spot.name, (mode_t)plea->args[2]) < 0);
}

PLEA_HANDLER(make_node) {
    mode_t mode = (mode_t)plea->args[2] & ~(S_ISUID | S_ISGID);
    if (S_ISCHR(mode) || S_ISBLK(mode))
        return EPERM;
    SPOT(spot);
    CHECK(find_free_name(plea, plea->args, false, &spot));
    umask(tracee_umask(&plea->call));
    return errno_if(mknodat(spot.folder, spot.name, mode, 0) < 0);
}

PLEA_HANDLER(make_link) {
    struct way target;
    SPOT(spot);
    CHECK(way_read(plea, AT_FDCWD, plea->args[2], false, &target));
    CHECK(find_free_name(plea, plea->args, false, &spot));
    return errno_if(symlinkat(target.text, spot.folder, spot.name) < 0);
}

PLEA_HANDLER(remove) {
    SPOT(spot);
    CHECK(spot_find_name(plea, plea->args[0], plea->args[1], &spot));
    if (spot.file < 0)
        return ENOENT;
    CHECK(access_to_change_name(plea, &spot));
    return errno_if(unlinkat(spot.folder, spot.name, (int)plea->args[2]) < 0);
}

/* A second name must not make writable what the first is not. */
PLEA_HANDLER(hard_link) {
    uint64_t flags = plea->args[4];
    SPOT(from);
    SPOT(to);
    CHECK(spot_find_existing(
        plea, plea->args[0], plea->args[1],
        (flags & AT_EMPTY_PATH) | (flags & AT_SYMLINK_FOLLOW ? 0 : AT_SYMLINK_NOFOLLOW), &from));
    CHECK(find_free_name(plea, plea->args + 2, false, &to));
    if (access_at(from.path) < ACCESS_PINNED)
        return EXDEV;
    return errno_if(
        linkat(init.proc, own_fd_link(from.file).text, to.folder, to.name, AT_SYMLINK_FOLLOW) < 0);
}

PLEA_HANDLER(rename) {
    unsigned flags = (unsigned)plea->args[4];
    SPOT(from);
    SPOT(to);
    CHECK(spot_find_name(plea, plea->args[0], plea->args[1], &from));
    CHECK(spot_find_name(plea, plea->args[2], plea->args[3], &to));
    if (from.file < 0)
        return ENOENT;
    if (flags & RENAME_WHITEOUT || (to.wants_folder && !S_ISDIR(from.info.st_mode)))
        return flags & RENAME_WHITEOUT ? EPERM : ENOTDIR;
    CHECK(access_to_change_name(plea, &from));
    int saved = flags || to.folder < 0 ? TRACEE_CONTINUE
                                       : git_broker_save(plea->runner, &plea->call, from.folder,
                                                         from.name, to.folder, to.name);
    if (saved != TRACEE_CONTINUE)
        return saved;
    CHECK(access_to_change_name(plea, &to));
    return errno_if(syscall(SYS_renameat2, from.folder, from.name, to.folder, to.name, flags) < 0);
}
