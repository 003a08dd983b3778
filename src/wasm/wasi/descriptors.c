/* A call's table of descriptors, and the host functions that change it. */
#include <fcntl.h>

#include "base/clock.h"
#include "base/scope.h"
#include "wasm/wasi/host.h"

int descriptor_get(struct wasi *wasi, uint32_t number, uint64_t rights, struct descriptor **out) {
    if (number >= wasi->descriptor_count || wasi->descriptors[number].fd < 0)
        return EBADF;
    *out = &wasi->descriptors[number];
    uint64_t missing = rights & ~(*out)->rights;
    if (missing & (RIGHT_FD_READ | RIGHT_FD_WRITE))
        return EBADF;
    return missing ? ENOTCAPABLE : 0;
}

static void release(struct descriptor *descriptor) {
    drop_fd(&descriptor->fd);
    free(descriptor->name);
    free(descriptor->listing);
    *descriptor = (struct descriptor){.fd = -1};
}

static int grow(struct wasi *wasi) {
    uint32_t count = wasi->descriptor_count ? wasi->descriptor_count * 2 : 16;
    if (count > MAX_DESCRIPTORS)
        return EMFILE;
    struct descriptor *grown = reallocarray(wasi->descriptors, count, sizeof *grown);
    if (!grown)
        return ENOMEM;
    wasi->descriptors = grown;
    while (wasi->descriptor_count < count)
        grown[wasi->descriptor_count++] = (struct descriptor){.fd = -1};
    return 0;
}

int descriptor_add(struct wasi *wasi, struct descriptor descriptor, uint32_t *number) {
    while (wasi->first_free < wasi->descriptor_count && wasi->descriptors[wasi->first_free].fd >= 0)
        wasi->first_free++;
    int error = wasi->first_free < wasi->descriptor_count ? 0 : grow(wasi);
    if (error) {
        release(&descriptor);
        return error;
    }
    *number = wasi->first_free++;
    wasi->descriptors[*number] = descriptor;
    return 0;
}

static void descriptor_close(struct wasi *wasi, struct descriptor *descriptor) {
    release(descriptor);
    uint32_t number = (uint32_t)(descriptor - wasi->descriptors);
    if (number < wasi->first_free)
        wasi->first_free = number;
}

static int add_streams(struct wasi *wasi, int *streams) {
    for (int stream = CALL_STDIN; stream <= CALL_STDERR; stream++) {
        uint64_t rights =
            RIGHTS_OF_FILES & ~(stream == CALL_STDIN ? RIGHT_FD_WRITE : RIGHT_FD_READ);
        /* Guests take a character device that cannot seek for a terminal. */
        if (wasi->request->header.terminal)
            rights &= ~(uint64_t)(RIGHT_FD_SEEK | RIGHT_FD_TELL);
        uint32_t number;
        CHECK(descriptor_add(
            wasi, (struct descriptor){.fd = take_fd(&streams[stream]), .rights = rights}, &number));
    }
    return 0;
}

/* Under some enforcers, nobody may list the root, or the folder of a file that is granted alone. */
static int open_preopen(const char *path) {
    int folder = openat(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder < 0 && errno == EACCES ? openat(AT_FDCWD, path, O_PATH | O_DIRECTORY | O_CLOEXEC)
                                         : folder;
}

static int add_preopens(struct wasi *wasi) {
    const text_list *preopens = &wasi->request->preopens;
    for (size_t i = 0; i + 1 < preopens->count; i += 2) {
        struct descriptor dir = {
            .fd = open_preopen(preopens->at[i + 1]),
            .type = S_IFDIR,
            .is_preopen = true,
            .is_jail_root = wasi->request->header.runner.built_in,
            .rights = RIGHTS_ALL & ~RIGHTS_OF_FILES_ONLY,
            .inheriting = RIGHTS_ALL,
        };
        /* One that has gone, or that the caller cannot reach, is left out. */
        if (dir.fd < 0 && (errno == ENOENT || errno == EACCES))
            continue;
        dir.name = dir.fd < 0 ? NULL : strdup(preopens->at[i]);
        if (!dir.name) {
            release(&dir);
            return EMFILE;
        }
        uint32_t number;
        CHECK(descriptor_add(wasi, dir, &number));
    }
    return 0;
}

struct wasi *wasi_new(const struct request *request, int *streams) {
    struct wasi *wasi = calloc(1, sizeof *wasi);
    if (!wasi)
        return NULL;
    wasi->request = request;
    wasi->cpu_before = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    if (add_streams(wasi, streams) == 0 && add_preopens(wasi) == 0)
        return wasi;
    wasi_free(wasi);
    return NULL;
}

void wasi_free(struct wasi *wasi) {
    for (uint32_t i = 0; i < wasi->descriptor_count; i++)
        release(&wasi->descriptors[i]);
    free(wasi->descriptors);
    arena_free(&wasi->arena);
    free(wasi);
}

HOST_FUNCTION(fd_close) {
    struct descriptor *file;
    CHECK(descriptor_get(wasi, U32(0), 0, &file));
    descriptor_close(wasi, file);
    return 0;
}

HOST_FUNCTION(fd_renumber) {
    struct descriptor *from, *to;
    CHECK(descriptor_get(wasi, U32(0), 0, &from));
    CHECK(descriptor_get(wasi, U32(1), 0, &to));
    if (from == to)
        return 0;
    struct descriptor replaced = *to;
    *to = *from;
    *from = replaced;
    descriptor_close(wasi, from);
    return 0;
}

HOST_FUNCTION(fd_fdstat_get) {
    struct descriptor *file;
    CHECK(descriptor_get(wasi, U32(0), 0, &file));
    struct stat info;
    if (!file->type) {
        CHECK(errno_if(fstat(file->fd, &info) < 0));
        file->type = info.st_mode & S_IFMT;
    }
    bool is_dir = S_ISDIR(file->type);
    struct wasi_fdstat status = {
        .filetype = filetype_of(file->type),
        .flags = file->flags,
        .rights = file->rights & (is_dir ? RIGHTS_ALL & ~RIGHTS_OF_FILES_ONLY : RIGHTS_OF_FILES),
        .inheriting = is_dir ? file->inheriting : 0,
    };
    return guest_put(wasi, U32(1), &status, sizeof status);
}

HOST_FUNCTION(fd_fdstat_set_flags) {
    enum { CHANGEABLE = FDFLAG_APPEND | FDFLAG_NONBLOCK };
    struct descriptor *file;
    CHECK(descriptor_get(wasi, U32(0), RIGHT_FD_SET_FLAGS, &file));
    if (U32(1) & ~(uint32_t)(CHANGEABLE | file->flags))
        return ENOTSUP;
    CHECK(errno_if(fcntl(file->fd, F_SETFL, host_flags_of(U32(1))) < 0));
    file->flags = (uint16_t)((file->flags & ~CHANGEABLE) | U32(1));
    return 0;
}

HOST_FUNCTION(fd_fdstat_set_rights) {
    struct descriptor *file;
    CHECK(descriptor_get(wasi, U32(0), 0, &file));
    if (U64(1) & ~file->rights || U64(2) & ~file->inheriting)
        return ENOTCAPABLE;
    file->rights = U64(1);
    file->inheriting = U64(2);
    return 0;
}

HOST_FUNCTION(fd_prestat_get) {
    struct descriptor *dir;
    CHECK(descriptor_get(wasi, U32(0), 0, &dir));
    if (!dir->is_preopen)
        return EBADF;
    struct wasi_prestat status = {.name_size = (uint32_t)strlen(dir->name)};
    return guest_put(wasi, U32(1), &status, sizeof status);
}

HOST_FUNCTION(fd_prestat_dir_name) {
    struct descriptor *dir;
    CHECK(descriptor_get(wasi, U32(0), 0, &dir));
    if (!dir->is_preopen)
        return EBADF;
    size_t size = strlen(dir->name);
    return size > U32(2) ? ENAMETOOLONG : guest_put(wasi, U32(1), dir->name, size);
}

/* Preview 1 has no way to make a socket, and a guest is handed none. A directory is as bad a
 * descriptor here as it is for fd_read. */
static int not_a_socket(struct wasi *wasi, uint32_t number) {
    struct descriptor *file;
    CHECK(descriptor_get(wasi, number, 0, &file));
    return S_ISDIR(file->type) ? EBADF : ENOTSOCK;
}

HOST_FUNCTION(sock_accept) {
    return not_a_socket(wasi, U32(0));
}

HOST_FUNCTION(sock_recv) {
    return not_a_socket(wasi, U32(0));
}

HOST_FUNCTION(sock_send) {
    return not_a_socket(wasi, U32(0));
}

HOST_FUNCTION(sock_shutdown) {
    return not_a_socket(wasi, U32(0));
}
