/* The host functions that take a path. */
#include <fcntl.h>
#include <stdio.h>

#include "base/overlay_dir.h"
#include "base/text.h"
#include "wasm/wasi/places.h"

/* Resolves the whole path, for calls that act on what it names. */
static int open_target(const struct place *place, uint32_t lookup, int *fd) {
    return place_open(place, O_PATH | (lookup & LOOKUP_FOLLOW ? 0 : O_NOFOLLOW), fd);
}

static int open_flags(uint32_t lookup, uint32_t oflags, uint64_t rights, uint32_t fdflags) {
    int access = O_RDONLY;
    if (rights & RIGHT_FD_WRITE)
        access = rights & RIGHT_FD_READ ? O_RDWR : O_WRONLY;
    return access | O_NOCTTY | host_flags_of(fdflags) | (lookup & LOOKUP_FOLLOW ? 0 : O_NOFOLLOW) |
           (oflags & OFLAG_CREATE ? O_CREAT : 0) | (oflags & OFLAG_DIRECTORY ? O_DIRECTORY : 0) |
           (oflags & OFLAG_EXCLUSIVE ? O_EXCL : 0) | (oflags & OFLAG_TRUNCATE ? O_TRUNC : 0);
}

HOST_FUNCTION(path_open) {
    uint32_t oflags = U32(4), fdflags = U32(7);
    uint64_t needed = RIGHT_PATH_OPEN | (oflags & OFLAG_CREATE ? RIGHT_PATH_CREATE_FILE : 0) |
                      (oflags & OFLAG_TRUNCATE ? RIGHT_PATH_SET_SIZE : 0);
    PLACE(place);
    CHECK(place_find(wasi, U32(0), needed, &arguments[2], &place));
    if (!guest_bytes(wasi, U32(8), sizeof(uint32_t)))
        return EFAULT;
    /* Before Linux 6.2, Landlock misses a truncation that asks for no right to write. */
    if (oflags & OFLAG_TRUNCATE && wasi->request->header.runner.read_only)
        return place_noted(wasi, &place, true, EACCES);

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
    CHECK(place_noted(wasi, &place, write, place_open(&place, flags, &file.fd)));
    /* Kept so that a later refusal beneath a directory can be named. */
    file.name = write ? NULL : place_full_name(&place);
    uint32_t number;
    CHECK(descriptor_add(wasi, file, &number));
    return guest_put32(wasi, U32(8), number);
}

HOST_FUNCTION(path_filestat_get) {
    PLACE(place);
    CHECK(place_find(wasi, U32(0), RIGHT_PATH_STAT, &arguments[2], &place));
    struct stat info;
    /* One name that is no link cannot lead anywhere, so one system call serves. */
    bool is_simple = !strchr(place.path, '/') && !text_equal(place.path, "..") &&
                     fstatat(place.dir->fd, place.path, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
                     !S_ISLNK(info.st_mode);
    if (!is_simple) {
        SCOPED(drop_fd) int target = -1;
        CHECK(place_noted(wasi, &place, false, open_target(&place, U32(1), &target)));
        CHECK(errno_if(fstat(target, &info) < 0));
    }
    return put_filestat(wasi, U32(4), &info);
}

HOST_FUNCTION(path_filestat_set_times) {
    PLACE(place);
    CHECK(place_find(wasi, U32(0), RIGHT_PATH_SET_TIMES, &arguments[2], &place));
    SCOPED(drop_fd) int target = -1;
    CHECK(place_noted(wasi, &place, true, open_target(&place, U32(1), &target)));
    return place_noted(wasi, &place, true, set_times(target, U64(4), U64(5), U32(6)));
}

HOST_FUNCTION(path_readlink) {
    PLACE(place);
    CHECK(place_find(wasi, U32(0), RIGHT_PATH_READLINK, &arguments[1], &place));
    SCOPED(drop_fd) int link = -1;
    CHECK(place_noted(wasi, &place, false, open_target(&place, 0, &link)));
    char target[PATH_MAX];
    ssize_t size = readlinkat(link, "", target, sizeof target);
    /* With an empty path, this is how the kernel says that the file is no link. */
    CHECK(size < 0 && errno == ENOENT ? EINVAL : errno_if(size < 0));
    uint32_t fits = size < U32(4) ? (uint32_t)size : U32(4);
    CHECK(guest_put(wasi, U32(3), target, fits));
    return guest_put32(wasi, U32(5), fits);
}

/* For calls that change a folder. */
static int find_entry(struct wasi *wasi, uint32_t dir, uint64_t rights,
                      const wasmtime_val_raw_t *range, struct place *place) {
    CHECK(place_find(wasi, dir, rights, range, place));
    return place_open_parent(wasi, place);
}

int make_folder(struct wasi *wasi, const wasmtime_val_raw_t *arguments, mode_t mode) {
    PLACE(place);
    CHECK(find_entry(wasi, U32(0), RIGHT_PATH_CREATE_DIRECTORY, &arguments[1], &place));
    return place_noted(wasi, &place, true, errno_if(mkdirat(place.folder, place.name, mode) < 0));
}

HOST_FUNCTION(path_create_directory) {
    return make_folder(wasi, arguments, ACCESSPERMS);
}

static int remove_entry(struct wasi *wasi, const wasmtime_val_raw_t *arguments, uint64_t rights,
                        int flags) {
    PLACE(place);
    CHECK(find_entry(wasi, U32(0), rights, &arguments[1], &place));
    return place_noted(wasi, &place, true, errno_if(unlinkat(place.folder, place.name, flags) < 0));
}

HOST_FUNCTION(path_remove_directory) {
    return remove_entry(wasi, arguments, RIGHT_PATH_REMOVE_DIRECTORY, AT_REMOVEDIR);
}

HOST_FUNCTION(path_unlink_file) {
    return remove_entry(wasi, arguments, RIGHT_PATH_UNLINK_FILE, 0);
}

HOST_FUNCTION(path_symlink) {
    char target[PATH_MAX];
    CHECK(guest_text(wasi, &arguments[0], target));
    /* It would mean one thing to the guest and another to the host. */
    if (*target == '/' && !wasi->request->header.runner.built_in)
        return ENOTCAPABLE;
    PLACE(place);
    CHECK(find_entry(wasi, U32(2), RIGHT_PATH_SYMLINK, &arguments[3], &place));
    return place_noted(wasi, &place, true,
                       errno_if(symlinkat(target, place.folder, place.name) < 0));
}

HOST_FUNCTION(path_rename) {
    PLACE(from);
    PLACE(to);
    CHECK(find_entry(wasi, U32(0), RIGHT_PATH_RENAME_SOURCE, &arguments[1], &from));
    CHECK(find_entry(wasi, U32(3), RIGHT_PATH_RENAME_TARGET, &arguments[4], &to));
    int error = errno_if(renameat(from.folder, from.name, to.folder, to.name) < 0);
    /* In a stage, that may be said of a folder that stays on its file system. */
    if (error == EXDEV && overlay_dir_rebuild(from.folder, from.name))
        error = errno_if(renameat(from.folder, from.name, to.folder, to.name) < 0);
    return error == ENOENT ? error
                           : place_noted(wasi, &to, true, place_noted(wasi, &from, true, error));
}

HOST_FUNCTION(path_link) {
    /* The kernel would follow that link without keeping it beneath the directory. */
    if (U32(1) & LOOKUP_FOLLOW)
        return EINVAL;
    PLACE(from);
    PLACE(to);
    CHECK(find_entry(wasi, U32(0), RIGHT_PATH_LINK_SOURCE, &arguments[2], &from));
    CHECK(find_entry(wasi, U32(4), RIGHT_PATH_LINK_TARGET, &arguments[5], &to));
    /* It would follow these too. They can only name directories, which cannot be linked. */
    if (strchr(from.name, '/') || text_equal(from.name, ".."))
        return EPERM;
    int error = errno_if(linkat(from.folder, from.name, to.folder, to.name, 0) < 0);
    return error == ENOENT ? error : place_noted(wasi, &to, true, error);
}
