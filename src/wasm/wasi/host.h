/* What the host functions share: the guest's memory, and the table of descriptors. */
#pragma once

#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/errno_result.h"
#include "wasm/wasi/abi.h"
#include "wasm/wasi/wasi.h"

// clang-format off
/* Name, parameters (i for 32 bits, I for 64). Each returns an errno. */
#define WASI_FUNCTIONS(X)                                                                          \
    X(args_get, "ii") X(args_sizes_get, "ii") X(environ_get, "ii") X(environ_sizes_get, "ii")      \
    X(clock_res_get, "ii") X(clock_time_get, "iIi") X(random_get, "ii") X(sched_yield, "")         \
    X(proc_exit, "i") X(proc_raise, "i") X(poll_oneoff, "iiii")                                    \
    X(fd_advise, "iIIi") X(fd_allocate, "iII") X(fd_close, "i") X(fd_datasync, "i")                \
    X(fd_fdstat_get, "ii") X(fd_fdstat_set_flags, "ii") X(fd_fdstat_set_rights, "iII")             \
    X(fd_filestat_get, "ii") X(fd_filestat_set_size, "iI") X(fd_filestat_set_times, "iIIi")        \
    X(fd_pread, "iiiIi") X(fd_pwrite, "iiiIi") X(fd_read, "iiii") X(fd_write, "iiii")              \
    X(fd_prestat_get, "ii") X(fd_prestat_dir_name, "iii") X(fd_readdir, "iiiIi")                   \
    X(fd_renumber, "ii") X(fd_seek, "iIii") X(fd_sync, "i") X(fd_tell, "ii")                       \
    X(path_create_directory, "iii") X(path_filestat_get, "iiiii")                                  \
    X(path_filestat_set_times, "iiiiIIi") X(path_link, "iiiiiii") X(path_open, "iiiiiIIii")        \
    X(path_readlink, "iiiiii") X(path_remove_directory, "iii") X(path_rename, "iiiiii")            \
    X(path_symlink, "iiiii") X(path_unlink_file, "iii")                                            \
    X(sock_accept, "iii") X(sock_recv, "iiiiii") X(sock_send, "iiiii") X(sock_shutdown, "ii")

/* Hutch's own, which guests/include/hutch_guest.h describes. */
#define HUTCH_FUNCTIONS(X)                                                                         \
    X(replace_file, "iiiii") X(http, "ii") X(http_wait, "i")                                       \
    X(get_mode, "iiiii") X(set_mode, "iiii") X(create_file, "iiiii") X(create_folder, "iiii")
// clang-format on

#define HOST_FUNCTION(name)                                                                        \
    int wasi_##name(__attribute__((unused)) struct wasi *wasi,                                     \
                    __attribute__((unused)) const wasmtime_val_raw_t *arguments)
#define DECLARE_HOST_FUNCTION(name, parameters) HOST_FUNCTION(name);
WASI_FUNCTIONS(DECLARE_HOST_FUNCTION)
HUTCH_FUNCTIONS(DECLARE_HOST_FUNCTION)

#define U32(index) ((uint32_t)arguments[index].i32)
#define U64(index) ((uint64_t)arguments[index].i64)

/* The one bounds check on the guest's memory. Returns NULL if the range is not wholly in it. */
static inline void *guest_bytes(const struct wasi *wasi, uint64_t address, uint64_t size) {
    return size <= wasi->size && address <= wasi->size - size && wasi->bytes ? wasi->bytes + address
                                                                             : NULL;
}

static inline int guest_put(const struct wasi *wasi, uint64_t address, const void *value,
                            size_t size) {
    void *place = guest_bytes(wasi, address, size);
    if (!place)
        return EFAULT;
    memcpy(place, value, size);
    return 0;
}

static inline int guest_put32(const struct wasi *wasi, uint64_t address, uint32_t value) {
    return guest_put(wasi, address, &value, sizeof value);
}

static inline int guest_put64(const struct wasi *wasi, uint64_t address, uint64_t value) {
    return guest_put(wasi, address, &value, sizeof value);
}

/* descriptors.c */

enum { MAX_DESCRIPTORS = 4096 };

/* A guest starts with every right that fits a file's access mode, as on other hosts, and loses
 * only those that it gives up. */
struct descriptor {
    int fd;      /* -1 for a free place. */
    mode_t type; /* S_IFMT bits, or zero until someone asks. */
    uint16_t flags;
    bool is_preopen;
    bool is_jail_root; /* Absolute links and ".." resolve in it as they do for native code. */
    uint64_t rights, inheriting;
    char *name; /* Of a directory, as the guest knows it. */
    struct listing *listing;
};

/* The pointer holds until the next descriptor_add. */
int descriptor_get(struct wasi *wasi, uint32_t number, uint64_t rights, struct descriptor **out);
/* Takes what `descriptor` holds, also if it fails. */
int descriptor_add(struct wasi *wasi, struct descriptor descriptor, uint32_t *number);

/* files.c */

uint8_t filetype_of(mode_t mode);
int host_flags_of(uint32_t fdflags);
int put_filestat(const struct wasi *wasi, uint32_t address, const struct stat *info);
/* Sets the times of what `fd` is open to, which may be a link. */
int set_times(int fd, uint64_t accessed, uint64_t modified, uint32_t flags);

/* paths.c */

/* The first three arguments name it. */
int make_folder(struct wasi *wasi, const wasmtime_val_raw_t *arguments, mode_t mode);

/* process.c */

/* Sends the supervisor a note, once. */
void wasi_note(struct wasi *wasi, enum note_kind kind, const char *text);
int clock_of(uint32_t wasi_clock, clockid_t *clock);
