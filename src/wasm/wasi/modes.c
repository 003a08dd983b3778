/* The host functions for files' modes, which preview 1 does not have. */
#include <fcntl.h>

#include "wasm/wasi/places.h"

#define GUESTS_BITS (ACCESSPERMS | S_ISVTX)

/* An empty path means the descriptor itself. */
static int find_file(struct wasi *wasi, uint32_t dir, const wasmtime_val_raw_t *range,
                     uint64_t file_right, uint64_t path_right, struct place *place) {
    return place_find(wasi, dir, range[1].i32 ? path_right : file_right, range, place);
}

HOST_FUNCTION(get_mode) {
    PLACE(place);
    CHECK(find_file(wasi, U32(0), &arguments[2], RIGHT_FD_STAT, RIGHT_PATH_STAT, &place));
    SCOPED(drop_fd) int file = -1;
    if (*place.path)
        CHECK(place_open(&place, O_PATH | (U32(1) & LOOKUP_FOLLOW ? 0 : O_NOFOLLOW), &file));
    struct stat info;
    CHECK(errno_if(fstat(*place.path ? file : place.dir->fd, &info) < 0));
    return guest_put32(wasi, U32(4), info.st_mode & ALLPERMS);
}

/* A worker may set no setgid bit, and a shared folder must not lose its own unasked. */
static int change_mode(int file, mode_t mode) {
    struct stat info;
    CHECK(errno_if(fstat(file, &info) < 0));
    if (mode & ~GUESTS_BITS || !(S_ISREG(info.st_mode) || S_ISDIR(info.st_mode)) ||
        (S_ISDIR(info.st_mode) && info.st_mode & S_ISGID))
        return EPERM;
    return errno_if(fchmod(file, mode) < 0);
}

/* A worker has only fchmod, so the file is opened in whichever way its mode allows. */
static int change_mode_at(const struct place *place, mode_t mode) {
    SCOPED(drop_fd) int file = -1;
    int error = place_open(place, O_RDONLY | O_NONBLOCK | O_NOCTTY, &file);
    if (error == EACCES && !place_open(place, O_WRONLY | O_NONBLOCK | O_NOCTTY, &file))
        error = 0;
    return error ? error : change_mode(file, mode);
}

HOST_FUNCTION(set_mode) {
    PLACE(place);
    CHECK(find_file(wasi, U32(0), &arguments[1], RIGHT_FD_SET_TIMES, RIGHT_PATH_SET_TIMES, &place));
    return *place.path ? place_noted(wasi, &place, true, change_mode_at(&place, U32(3)))
                       : change_mode(place.dir->fd, U32(3));
}

HOST_FUNCTION(create_file) {
    PLACE(place);
    CHECK(
        place_find(wasi, U32(0), RIGHT_PATH_OPEN | RIGHT_PATH_CREATE_FILE, &arguments[1], &place));
    if (!guest_bytes(wasi, U32(4), sizeof(uint32_t)))
        return EFAULT;
    CHECK(place_open_parent(wasi, &place));
    struct descriptor file = {.type = S_IFREG, .rights = place.dir->inheriting};
    file.fd = openat(place.folder, place.name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                     U32(3) & GUESTS_BITS);
    CHECK(place_noted(wasi, &place, true, errno_if(file.fd < 0)));
    uint32_t number;
    CHECK(descriptor_add(wasi, file, &number));
    return guest_put32(wasi, U32(4), number);
}

HOST_FUNCTION(create_folder) {
    return make_folder(wasi, arguments, U32(3) & GUESTS_BITS);
}
