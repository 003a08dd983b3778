/* The host functions that take a path. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/scope.h"
#include "base/text.h"
#include "wasm/wasi/host.h"

#define BENEATH (RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS)

/* A guest's path, and the directory that it starts from. */
struct place {
    const struct descriptor *dir;
    char path[PATH_MAX];
    int parent; /* Owned, if the last name is not directly in `dir`. */
};

static void drop_place(struct place *place) {
    drop_fd(&place->parent);
}

#define PLACE(name)                                                                                \
    SCOPED(drop_place) struct place name;                                                          \
    (name).parent = -1

/* `range` holds the text's address and size. */
static int copy_text(const struct wasi *wasi, const wasmtime_val_raw_t *range,
                     char text[PATH_MAX]) {
    uint32_t size = (uint32_t)range[1].i32;
    const char *bytes = guest_bytes(wasi, (uint32_t)range[0].i32, size);
    if (!bytes)
        return EFAULT;
    if (size >= PATH_MAX)
        return ENAMETOOLONG;
    memcpy(text, bytes, size);
    text[size] = '\0';
    return strlen(text) == size ? 0 : EINVAL;
}

static int find_place(struct wasi *wasi, uint32_t number, uint64_t rights,
                      const wasmtime_val_raw_t *range, struct place *place) {
    struct descriptor *dir;
    CHECK(descriptor_get(wasi, number, rights, &dir));
    place->dir = dir;
    return copy_text(wasi, range, place->path);
}

static const char *separator_after(const char *name) {
    return text_equal(name, "/") ? "" : "/";
}

/* A path under "/" whose first folder is missing may have been meant for the host. */
static bool may_be_the_hosts(const struct place *place) {
    char first[NAME_MAX + 1];
    struct stat info;
    snprintf(first, sizeof first, "%.*s", (int)strcspn(place->path, "/"), place->path);
    return place->dir->is_preopen && text_equal(place->dir->name, "/") &&
           fstatat(place->dir->fd, first, &info, AT_SYMLINK_NOFOLLOW) < 0;
}

/* Passes `error` on, and tells the supervisor if the policy may be its cause. */
static int noted(struct wasi *wasi, const struct place *place, bool write, int error) {
    bool refused = error == ENOTCAPABLE || error == EROFS || error == EACCES || error == EBUSY;
    bool missed =
        error == ENOENT && wasi->note_count < MAX_RUNNER_NOTES / 2 && may_be_the_hosts(place);
    if (!refused && !missed)
        return error;
    const char *dir = place->dir->name && *place->path != '/' ? place->dir->name : "/";
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", dir, separator_after(dir),
             place->path + (*place->path == '/'));
    if (error == ENOTCAPABLE)
        wasi_note(wasi, write ? NOTE_WRITE_ESCAPED : NOTE_READ_ESCAPED, path);
    else if (refused)
        wasi_note(wasi, write ? NOTE_WRITE_REFUSED : NOTE_READ_REFUSED, path);
    else
        wasi_note(wasi, write ? NOTE_WRITE_MISSED : NOTE_READ_MISSED, path);
    return error;
}

static int open_beneath(const struct place *place, const char *path, int flags, int *fd) {
    *fd = file_open(place->dir->fd, path, flags, BENEATH);
    return *fd < 0 && errno == EXDEV ? ENOTCAPABLE : errno_if(*fd < 0);
}

/* Resolves the whole path, for calls that act on what it names. */
static int open_target(const struct place *place, uint32_t lookup, int *fd) {
    return open_beneath(place, place->path, O_PATH | (lookup & LOOKUP_FOLLOW ? 0 : O_NOFOLLOW), fd);
}

/* Resolves all but the last name, for calls that make or remove a name. The kernel never follows
 * that name in such calls, even with a slash after it, and refuses it if it is "..". */
static int open_parent(struct place *place, int *dir, const char **name) {
    size_t start = strlen(place->path);
    while (start && place->path[start - 1] == '/')
        start--;
    while (start && place->path[start - 1] != '/')
        start--;
    *name = place->path + start;
    *dir = place->dir->fd;
    if (*place->path == '/')
        return ENOTCAPABLE;
    if (!start)
        return 0;
    place->path[start - 1] = '\0';
    int error = open_beneath(place, place->path, O_PATH | O_DIRECTORY, &place->parent);
    place->path[start - 1] = '/';
    *dir = place->parent;
    return error;
}

static int open_flags(uint32_t lookup, uint32_t oflags, uint64_t rights, uint32_t fdflags) {
    int access = O_RDONLY;
    if (rights & RIGHT_FD_WRITE)
        access = rights & RIGHT_FD_READ ? O_RDWR : O_WRONLY;
    return access | O_NOCTTY | host_flags_of(fdflags) | (lookup & LOOKUP_FOLLOW ? 0 : O_NOFOLLOW) |
           (oflags & OFLAG_CREATE ? O_CREAT : 0) | (oflags & OFLAG_DIRECTORY ? O_DIRECTORY : 0) |
           (oflags & OFLAG_EXCLUSIVE ? O_EXCL : 0) | (oflags & OFLAG_TRUNCATE ? O_TRUNC : 0);
}

/* Kept so that a later refusal beneath a directory can be named. */
static char *name_within(const struct place *place) {
    const char *dir = place->dir->name;
    char *name = dir && strlen(dir) + strlen(place->path) < PATH_MAX - 1
                     ? malloc(strlen(dir) + strlen(place->path) + 2)
                     : NULL;
    if (name)
        stpcpy(stpcpy(stpcpy(name, dir), separator_after(dir)), place->path);
    return name;
}

HOST_FUNCTION(path_open) {
    uint32_t oflags = U32(4), fdflags = U32(7);
    uint64_t needed = RIGHT_PATH_OPEN | (oflags & OFLAG_CREATE ? RIGHT_PATH_CREATE_FILE : 0) |
                      (oflags & OFLAG_TRUNCATE ? RIGHT_PATH_SET_SIZE : 0);
    PLACE(place);
    CHECK(find_place(wasi, U32(0), needed, &arguments[2], &place));
    if (!guest_bytes(wasi, U32(8), sizeof(uint32_t)))
        return EFAULT;
    int flags = open_flags(U32(1), oflags, U64(5), fdflags);
    uint64_t unusable = (flags & O_ACCMODE) == O_WRONLY ? RIGHT_FD_READ : 0;
    if ((flags & O_ACCMODE) == O_RDONLY)
        unusable = RIGHT_FD_WRITE;
    struct descriptor file = {
        .type = oflags & OFLAG_DIRECTORY ? S_IFDIR : 0,
        .flags = (uint16_t)fdflags,
        .rights =
            place.dir->inheriting & ~(oflags & OFLAG_DIRECTORY ? RIGHTS_OF_FILES_ONLY : unusable),
        .inheriting = place.dir->inheriting,
    };
    bool write = flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC);
    CHECK(noted(wasi, &place, write, open_beneath(&place, place.path, flags, &file.fd)));
    file.name = write ? NULL : name_within(&place);
    uint32_t number;
    CHECK(descriptor_add(wasi, file, &number));
    return guest_put32(wasi, U32(8), number);
}

HOST_FUNCTION(path_filestat_get) {
    PLACE(place);
    CHECK(find_place(wasi, U32(0), RIGHT_PATH_STAT, &arguments[2], &place));
    struct stat info;
    /* One name that is no link cannot lead anywhere, so one system call serves. */
    bool is_simple = !strchr(place.path, '/') && !text_equal(place.path, "..") &&
                     fstatat(place.dir->fd, place.path, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
                     !S_ISLNK(info.st_mode);
    if (!is_simple) {
        SCOPED(drop_fd) int target = -1;
        CHECK(noted(wasi, &place, false, open_target(&place, U32(1), &target)));
        CHECK(errno_if(fstat(target, &info) < 0));
    }
    return put_filestat(wasi, U32(4), &info);
}

HOST_FUNCTION(path_filestat_set_times) {
    PLACE(place);
    CHECK(find_place(wasi, U32(0), RIGHT_PATH_SET_TIMES, &arguments[2], &place));
    SCOPED(drop_fd) int target = -1;
    CHECK(noted(wasi, &place, true, open_target(&place, U32(1), &target)));
    return noted(wasi, &place, true, set_times(target, U64(4), U64(5), U32(6)));
}

HOST_FUNCTION(path_readlink) {
    PLACE(place);
    CHECK(find_place(wasi, U32(0), RIGHT_PATH_READLINK, &arguments[1], &place));
    SCOPED(drop_fd) int link = -1;
    CHECK(noted(wasi, &place, false, open_target(&place, 0, &link)));
    char target[PATH_MAX];
    ssize_t size = readlinkat(link, "", target, sizeof target);
    /* With an empty path, this is how the kernel says that the file is no link. */
    CHECK(size < 0 && errno == ENOENT ? EINVAL : errno_if(size < 0));
    uint32_t fits = size < U32(4) ? (uint32_t)size : U32(4);
    CHECK(guest_put(wasi, U32(3), target, fits));
    return guest_put32(wasi, U32(5), fits);
}

/* Finds the place, and the folder and name for a call that changes that folder. */
static int find_entry(struct wasi *wasi, uint32_t number, uint64_t rights,
                      const wasmtime_val_raw_t *range, struct place *place, int *dir,
                      const char **name) {
    CHECK(find_place(wasi, number, rights, range, place));
    return noted(wasi, place, true, open_parent(place, dir, name));
}

HOST_FUNCTION(path_create_directory) {
    PLACE(place);
    int dir;
    const char *name;
    CHECK(
        find_entry(wasi, U32(0), RIGHT_PATH_CREATE_DIRECTORY, &arguments[1], &place, &dir, &name));
    return noted(wasi, &place, true, errno_if(mkdirat(dir, name, 0777) < 0));
}

static int remove_entry(struct wasi *wasi, const wasmtime_val_raw_t *arguments, uint64_t rights,
                        int flags) {
    PLACE(place);
    int dir;
    const char *name;
    CHECK(find_entry(wasi, U32(0), rights, &arguments[1], &place, &dir, &name));
    return noted(wasi, &place, true, errno_if(unlinkat(dir, name, flags) < 0));
}

HOST_FUNCTION(path_remove_directory) {
    return remove_entry(wasi, arguments, RIGHT_PATH_REMOVE_DIRECTORY, AT_REMOVEDIR);
}

HOST_FUNCTION(path_unlink_file) {
    return remove_entry(wasi, arguments, RIGHT_PATH_UNLINK_FILE, 0);
}

HOST_FUNCTION(path_symlink) {
    char target[PATH_MAX];
    CHECK(copy_text(wasi, &arguments[0], target));
    /* It would mean one thing to the guest and another to the host. */
    if (*target == '/')
        return ENOTCAPABLE;
    PLACE(place);
    int dir;
    const char *name;
    CHECK(find_entry(wasi, U32(2), RIGHT_PATH_SYMLINK, &arguments[3], &place, &dir, &name));
    return noted(wasi, &place, true, errno_if(symlinkat(target, dir, name) < 0));
}

HOST_FUNCTION(path_rename) {
    PLACE(from);
    PLACE(to);
    int from_dir, to_dir;
    const char *from_name, *to_name;
    CHECK(find_entry(wasi, U32(0), RIGHT_PATH_RENAME_SOURCE, &arguments[1], &from, &from_dir,
                     &from_name));
    CHECK(
        find_entry(wasi, U32(3), RIGHT_PATH_RENAME_TARGET, &arguments[4], &to, &to_dir, &to_name));
    int error = errno_if(renameat(from_dir, from_name, to_dir, to_name) < 0);
    return error == ENOENT ? error : noted(wasi, &to, true, noted(wasi, &from, true, error));
}

HOST_FUNCTION(path_link) {
    /* The kernel would follow that link without keeping it beneath the directory. */
    if (U32(1) & LOOKUP_FOLLOW)
        return EINVAL;
    PLACE(from);
    PLACE(to);
    int from_dir, to_dir;
    const char *from_name, *to_name;
    CHECK(find_entry(wasi, U32(0), RIGHT_PATH_LINK_SOURCE, &arguments[2], &from, &from_dir,
                     &from_name));
    CHECK(find_entry(wasi, U32(4), RIGHT_PATH_LINK_TARGET, &arguments[5], &to, &to_dir, &to_name));
    /* It would follow these too. They can only name directories, which cannot be linked. */
    if (strchr(from_name, '/') || text_equal(from_name, ".."))
        return EPERM;
    int error = errno_if(linkat(from_dir, from_name, to_dir, to_name, 0) < 0);
    return error == ENOENT ? error : noted(wasi, &to, true, error);
}
