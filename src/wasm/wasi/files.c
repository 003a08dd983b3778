/* The host functions on an open file. */
#include <fcntl.h>
#include <limits.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "base/scope.h"
#include "wasm/wasi/host.h"

uint8_t filetype_of(mode_t mode) {
    switch (mode & S_IFMT) {
    case S_IFREG:
        return FILETYPE_REGULAR_FILE;
    case S_IFDIR:
        return FILETYPE_DIRECTORY;
    case S_IFLNK:
        return FILETYPE_SYMBOLIC_LINK;
    case S_IFCHR:
        return FILETYPE_CHARACTER_DEVICE;
    case S_IFBLK:
        return FILETYPE_BLOCK_DEVICE;
    case S_IFSOCK:
        return FILETYPE_SOCKET_STREAM;
    default:
        return FILETYPE_UNKNOWN;
    }
}

int host_flags_of(uint32_t fdflags) {
    return (fdflags & FDFLAG_APPEND ? O_APPEND : 0) | (fdflags & FDFLAG_DSYNC ? O_DSYNC : 0) |
           (fdflags & FDFLAG_NONBLOCK ? O_NONBLOCK : 0) |
           (fdflags & (FDFLAG_RSYNC | FDFLAG_SYNC) ? O_SYNC : 0);
}

static uint64_t timestamp_of(struct timespec time) {
    return time.tv_sec < 0 ? 0 : nanoseconds_of(time);
}

int put_filestat(const struct wasi *wasi, uint32_t address, const struct stat *info) {
    struct wasi_filestat status = {
        .device = info->st_dev,
        .inode = info->st_ino,
        .filetype = filetype_of(info->st_mode),
        .links = info->st_nlink,
        .size = (uint64_t)info->st_size,
        .accessed = timestamp_of(info->st_atim),
        .modified = timestamp_of(info->st_mtim),
        .changed = timestamp_of(info->st_ctim),
    };
    return guest_put(wasi, address, &status, sizeof status);
}

int set_times(int fd, uint64_t accessed, uint64_t modified, uint32_t flags) {
    struct timespec times[] = {timespec_of(accessed), timespec_of(modified)};
    for (size_t i = 0; i < COUNT(times); i++, flags >>= 2) {
        if (flags & SET_TIME && flags & SET_TIME_NOW)
            return EINVAL;
        if (!(flags & SET_TIME))
            times[i].tv_nsec = flags & SET_TIME_NOW ? UTIME_NOW : UTIME_OMIT;
    }
    return flags ? EINVAL : errno_if(utimensat(fd, "", times, AT_EMPTY_PATH) < 0);
}

/* Reads or writes the guest's own memory. Buffers past IOV_MAX make it a short transfer, and the
 * kernel moves under 2 GiB at once, so the count fits. `offset` is NULL for the file's position. */
static int transfer(struct wasi *wasi, const wasmtime_val_raw_t *arguments, bool writing,
                    const uint64_t *offset, uint32_t count_address) {
    struct descriptor *file;
    CHECK(descriptor_get(wasi, U32(0), writing ? RIGHT_FD_WRITE : RIGHT_FD_READ, &file));
    int count = U32(2) < IOV_MAX ? (int)U32(2) : IOV_MAX;
    const uint8_t *given = guest_bytes(wasi, U32(1), (uint64_t)count * sizeof(struct wasi_iovec));
    if (!given || !guest_bytes(wasi, count_address, sizeof(uint32_t)))
        return EFAULT;
    struct iovec parts[IOV_MAX];
    int used = 0;
    for (int i = 0; i < count; i++) {
        struct wasi_iovec part;
        memcpy(&part, given + (size_t)i * sizeof part, sizeof part);
        if (!part.size)
            continue;
        parts[used] = (struct iovec){guest_bytes(wasi, part.address, part.size), part.size};
        if (!parts[used++].iov_base)
            return EFAULT;
    }
    ssize_t moved;
    if (offset)
        moved = (writing ? pwritev : preadv)(file->fd, parts, used, (off_t)*offset);
    else if (used == 1 && !writing)
        moved = read(file->fd, parts->iov_base, parts->iov_len);
    else
        moved = (writing ? writev : readv)(file->fd, parts, used);
    CHECK(errno_if(moved < 0));
    return guest_put32(wasi, count_address, (uint32_t)moved);
}

HOST_FUNCTION(fd_read) {
    return transfer(wasi, arguments, false, NULL, U32(3));
}

HOST_FUNCTION(fd_write) {
    return transfer(wasi, arguments, true, NULL, U32(3));
}

HOST_FUNCTION(fd_pread) {
    return transfer(wasi, arguments, false, &(uint64_t){U64(3)}, U32(4));
}

HOST_FUNCTION(fd_pwrite) {
    return transfer(wasi, arguments, true, &(uint64_t){U64(3)}, U32(4));
}

static int seek(struct wasi *wasi, uint32_t number, int64_t offset, uint32_t whence,
                uint32_t address) {
    _Static_assert(SEEK_SET == 0 && SEEK_CUR == 1 && SEEK_END == 2, "WASI's numbers are passed on");
    struct descriptor *file;
    CHECK(descriptor_get(wasi, number,
                         whence == SEEK_CUR && !offset ? RIGHT_FD_TELL : RIGHT_FD_SEEK, &file));
    if (whence > SEEK_END)
        return EINVAL;
    off_t position = lseek(file->fd, offset, (int)whence);
    CHECK(errno_if(position < 0));
    return guest_put64(wasi, address, (uint64_t)position);
}

HOST_FUNCTION(fd_seek) {
    return seek(wasi, U32(0), arguments[1].i64, U32(2), U32(3));
}

HOST_FUNCTION(fd_tell) {
    return seek(wasi, U32(0), 0, SEEK_CUR, U32(1));
}

HOST_FUNCTION(fd_advise) {
    static const int advice[] = {POSIX_FADV_NORMAL,   POSIX_FADV_SEQUENTIAL, POSIX_FADV_RANDOM,
                                 POSIX_FADV_WILLNEED, POSIX_FADV_DONTNEED,   POSIX_FADV_NOREUSE};
    struct descriptor *file;
    CHECK(descriptor_get(wasi, U32(0), RIGHT_FD_ADVISE, &file));
    if (U32(3) >= COUNT(advice))
        return EINVAL;
    return posix_fadvise(file->fd, (off_t)U64(1), (off_t)U64(2), advice[U32(3)]);
}

HOST_FUNCTION(fd_allocate) {
    struct descriptor *file;
    CHECK(descriptor_get(wasi, U32(0), RIGHT_FD_ALLOCATE, &file));
    return errno_if(U64(2) && fallocate(file->fd, 0, (off_t)U64(1), (off_t)U64(2)) < 0);
}

HOST_FUNCTION(fd_datasync) {
    struct descriptor *file;
    CHECK(descriptor_get(wasi, U32(0), RIGHT_FD_DATASYNC, &file));
    return errno_if(fdatasync(file->fd) < 0);
}

HOST_FUNCTION(fd_sync) {
    struct descriptor *file;
    CHECK(descriptor_get(wasi, U32(0), RIGHT_FD_SYNC, &file));
    return errno_if(fsync(file->fd) < 0);
}

HOST_FUNCTION(fd_filestat_get) {
    struct descriptor *file;
    CHECK(descriptor_get(wasi, U32(0), RIGHT_FD_STAT, &file));
    struct stat info;
    CHECK(errno_if(fstat(file->fd, &info) < 0));
    file->type = info.st_mode & S_IFMT;
    return put_filestat(wasi, U32(1), &info);
}

HOST_FUNCTION(fd_filestat_set_size) {
    struct descriptor *file;
    CHECK(descriptor_get(wasi, U32(0), RIGHT_FD_SET_SIZE, &file));
    return errno_if(ftruncate(file->fd, (off_t)U64(1)) < 0);
}

HOST_FUNCTION(fd_filestat_set_times) {
    struct descriptor *file;
    CHECK(descriptor_get(wasi, U32(0), RIGHT_FD_SET_TIMES, &file));
    return set_times(file->fd, U64(1), U64(2), U32(3));
}
