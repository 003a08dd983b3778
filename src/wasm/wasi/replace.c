/* hutch.replace_file: replaces a file's content at one stroke, and keeps all else about it. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/xattr.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "wasm/wasi/places.h"

/* A new file would have another owner or other attributes. Guests see it for a file with links. */
enum { WOULD_DIFFER = EMLINK };

/* Leaves `place` at the name that its links lead to, which may be missing. */
static int follow_links(struct wasi *wasi, struct place *place) {
    for (int followed = 0; followed < MAX_LINKS_IN_PATH; followed++) {
        CHECK(place_open_parent(wasi, place));
        if (strchr(place->name, '/'))
            return EISDIR;
        char target[PATH_MAX];
        ssize_t size = readlinkat(place->folder, place->name, target, sizeof target - 1);
        if (size < 0)
            return errno == EINVAL || errno == ENOENT ? 0 : errno;
        target[size] = '\0';
        size_t kept = *target == '/' ? 0 : (size_t)(place->name - place->path);
        if (kept + (size_t)size >= PATH_MAX)
            return ENAMETOOLONG;
        stpcpy(place->path + kept, target + (place->dir->is_jail_root ? strspn(target, "/") : 0));
    }
    return ELOOP;
}

/* For a file that was granted by itself, which nothing can be made beside or renamed over, and for
 * one whose owner, group or attributes a new file would not have. Its room is claimed first, so
 * that a full disk leaves it whole. */
static int write_in_place(int file, const void *data, size_t size) {
    CHECK(errno_if(!file_size_is_allowed(size)));
    CHECK(errno_if(size && fallocate(file, FALLOC_FL_KEEP_SIZE, 0, (off_t)size) < 0 &&
                   errno != EOPNOTSUPP));
    return errno_if(!file_write_all(file, data, size) || ftruncate(file, (off_t)size) < 0);
}

/* Without its ACL, a file's group would get what the mode gave to named users. The system's own
 * labels do not count, since a new file gets those too. */
static bool has_attributes(int file) {
    char names[1024];
    ssize_t size = flistxattr(file, names, sizeof names);
    for (const char *name = names; size > 0 && name < names + size; name += strlen(name) + 1)
        if (text_starts(name, "user.") || text_starts(name, "system.posix_acl"))
            return true;
    return size < 0 && errno == ERANGE;
}

/* The new file has no name until it is whole, so a kill leaves no half-written file behind. */
static int write_beside(const struct place *place, const struct stat *old, const void *data,
                        size_t size) {
    char temporary[32], nameless[32];
    snprintf(temporary, sizeof temporary, ".hutch-%" PRIx64, clock_now());
    SCOPED(drop_fd) int file = openat(place->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    bool has_name = file < 0 && errno == EOPNOTSUPP;
    if (has_name)
        file = openat(place->folder, temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    CHECK(errno_if(file < 0));
    snprintf(nameless, sizeof nameless, "/proc/self/fd/%d", file);
    /* It may have inherited an ACL that the old one lacks. */
    bool would_differ = old && has_attributes(file);
    errno = WOULD_DIFFER;
    bool replaced = !would_differ &&
                    (!old || fchmod(file, old->st_mode & ALLPERMS & ~(S_ISUID | S_ISGID)) == 0) &&
                    file_write_all(file, data, size) &&
                    (has_name || linkat(AT_FDCWD, nameless, place->folder, temporary,
                                        AT_SYMLINK_FOLLOW) == 0) &&
                    renameat(place->folder, temporary, place->folder, place->name) == 0;
    int error = errno_if(!replaced);
    if (error)
        unlinkat(place->folder, temporary, 0);
    return error;
}

static bool would_keep_owner(const struct place *place, const struct stat *old) {
    struct stat folder;
    return fstat(place->folder, &folder) == 0 && old->st_uid == geteuid() &&
           old->st_gid == (folder.st_mode & S_ISGID ? folder.st_gid : getegid());
}

static int replace(const struct place *place, const void *data, size_t size) {
    /* Opening it asks the kernel whether it may be written; a rename would not. */
    SCOPED(drop_fd) int old =
        -1;
    int error = place_open(place, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW, &old);
    if (error)
        return error == ENOENT ? write_beside(place, NULL, data, size) : error;
    struct stat info;
    CHECK(errno_if(fstat(old, &info) < 0));
    if (!S_ISREG(info.st_mode))
        return EINVAL;
    error = would_keep_owner(place, &info) && !has_attributes(old)
                ? write_beside(place, &info, data, size)
                : WOULD_DIFFER;
    /* Its other names may lie outside the sandbox. */
    bool must_stay = error == WOULD_DIFFER && info.st_nlink == 1;
    return must_stay || error == EACCES || error == EROFS || error == EBUSY
               ? write_in_place(old, data, size)
               : error;
}

HOST_FUNCTION(replace_file) {
    PLACE(place);
    CHECK(place_find(wasi, U32(0), RIGHT_PATH_CREATE_FILE | RIGHT_PATH_RENAME_TARGET, &arguments[1],
                     &place));
    const void *data = guest_bytes(wasi, U32(3), U32(4));
    if (!data)
        return EFAULT;
    CHECK(follow_links(wasi, &place));
    return place_noted(wasi, &place, true, replace(&place, data, U32(4)));
}
