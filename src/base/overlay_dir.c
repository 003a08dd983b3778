#include "base/overlay_dir.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"

enum { MAX_DEPTH = 128 };

static bool rebuild(int parent, const char *name, const char *spare, int depth);

static int open_folder(int parent, const char *name) {
    return file_open(parent, name, O_RDONLY | O_DIRECTORY, RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
}

static bool move_contents(int from, int to, const char *spare, int depth) {
    SCOPED(folder_close) struct folder listing;
    folder_adopt(&listing, open_folder(from, "."));
    for (struct dirent *entry; (entry = folder_next(&listing));) {
        const char *name = entry->d_name;
        if (renameat(from, name, to, name) < 0 &&
            (errno != EXDEV || !rebuild(from, name, spare, depth + 1) ||
             renameat(from, name, to, name) < 0))
            return false;
    }
    return listing.fd >= 0;
}

static bool rebuild(int parent, const char *name, const char *spare, int depth) {
    struct stat info;
    errno = EXDEV;
    SCOPED(drop_fd) int old = depth < MAX_DEPTH ? open_folder(parent, name) : -1;
    if (old < 0 || fstat(old, &info) < 0 || mkdirat(parent, spare, S_IRWXU) < 0)
        return false;
    SCOPED(drop_fd) int new = open_folder(parent, spare);
    bool is_done = new >= 0 && fchmod(old, (info.st_mode & 07777) | S_IRWXU) == 0 &&
                   move_contents(old, new, spare, depth) &&
                   renameat(parent, spare, parent, name) == 0;
    int cause = errno;
    if (!is_done) {
        move_contents(new, old, spare, MAX_DEPTH);
        unlinkat(parent, spare, AT_REMOVEDIR);
    }
    fchmod(is_done ? new : old, info.st_mode & 07777);
    futimens(is_done ? new : old, (struct timespec[]){info.st_atim, info.st_mtim});
    errno = cause;
    return is_done;
}

bool overlay_dir_rebuild(int parent, const char *name) {
    char spare[48];
    struct statfs system;
    if (fstatfs(parent, &system) < 0 || system.f_type != OVERLAYFS_SUPER_MAGIC)
        return false;
    snprintf(spare, sizeof spare, ".hutch-moving-%" PRIx64, clock_read(CLOCK_REALTIME));
    if (renameat(parent, name, parent, spare) == 0)
        return renameat(parent, spare, parent, name) == 0;
    return errno == EXDEV && rebuild(parent, name, spare, 0);
}
