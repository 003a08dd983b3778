/* Changes files' sizes, modes, owners and times for guests. Landlock has no say over most of these.
 */
#include <fcntl.h>

#include "jail/init/deputy/access.h"
#include "jail/init/deputy/terminals.h"
#include "jail/init/init.h"

/* Pipes and sockets have no path, and belong to whoever holds them. */
static int find_changeable(const struct plea *plea, uint64_t flags, struct spot *out) {
    CHECK(spot_find_existing(plea, plea->args[0], plea->args[1], flags, out));
    bool is_held = S_ISFIFO(out->info.st_mode) || S_ISSOCK(out->info.st_mode);
    return (is_held && *out->path != '/') || terminals_have(&out->info)
               ? 0
               : access_to_change_file(plea, out);
}

PLEA_HANDLER(truncate) {
    SPOT(spot);
    CHECK(find_changeable(plea, 0, &spot));
    if ((int64_t)plea->args[2] > 0 && plea->args[2] > plea->runner->spec.file_size)
        return EFBIG;
    if (!S_ISREG(spot.info.st_mode))
        return S_ISDIR(spot.info.st_mode) ? EISDIR : EINVAL;
    SCOPED(drop_fd) int file =
        openat(init.proc, own_fd_link(spot.file).text, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    return errno_if(file < 0 || ftruncate(file, (off_t)plea->args[2]) < 0);
}

PLEA_HANDLER(chmod) {
    mode_t mode = (mode_t)plea->args[2];
    SPOT(spot);
    CHECK(find_changeable(plea, 0, &spot));
    if (mode & S_ISUID || S_ISLNK(spot.info.st_mode))
        return mode & S_ISUID ? EPERM : EOPNOTSUPP;
    /* Without an error, as the kernel does for a group that is not the caller's. */
    if (!S_ISDIR(spot.info.st_mode))
        mode &= ~(mode_t)S_ISGID;
    return errno_if(fchmodat(init.proc, own_fd_link(spot.file).text, mode, 0) < 0);
}

/* Root has no power to give files away here, yet tar and cp fail for root if they cannot. */
PLEA_HANDLER(chown) {
    SPOT(spot);
    CHECK(find_changeable(plea, plea->args[4], &spot));
    bool changed =
        fchownat(spot.file, "", (uid_t)plea->args[2], (gid_t)plea->args[3], AT_EMPTY_PATH) == 0;
    return errno_if(!changed && init.limits.user != 0);
}

PLEA_HANDLER(set_times) {
    struct timespec times[2];
    SPOT(spot);
    if (plea->args[2] && !tracee_read(&plea->call, plea->args[2], times, sizeof times))
        return EFAULT;
    CHECK(find_changeable(plea, plea->args[3], &spot));
    return errno_if(
        utimensat(init.proc, own_fd_link(spot.file).text, plea->args[2] ? times : NULL, 0) < 0);
}
