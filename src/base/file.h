/* Reading, writing and finding files. Failures leave their cause in errno. */
#pragma once

#include <linux/openat2.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/buffer.h"

enum { MAX_LINKS_IN_PATH = 40 }; /* As in the kernel. */

/* A link or a small file that Hutch makes for a sandbox. */
struct made_file {
    const char *path, *content;
    bool is_link, executable;
};

/* openat2, always close-on-exec. `resolve` holds RESOLVE_ flags. New files get mode 0666. */
int file_open(int dir, const char *path, int flags, unsigned resolve);
/* Appends the rest of `fd` to `into` and puts a NUL after it. */
bool file_read_all(int fd, struct buffer *into);
/* The content of `fd`, which may be -1, and a NUL. Fails with EINVAL if it is no regular file, and
 * with EFBIG if it is too large. */
char *file_read_regular(struct arena *arena, int fd, size_t max_size, size_t *size);
/* Reads a regular file. It cannot be made to wait by a FIFO or a device in that place. */
char *file_read_text(struct arena *arena, const char *path, size_t max_size);
/* One read of a kernel file, ended with a NUL. `into` is empty on failure. */
bool file_read_small(int dir, const char *path, char *into, size_t size);
bool file_write_all(int fd, const void *data, size_t size);
/* Whether a file may grow to `size`. Writing past that raises SIGXFSZ, which kills by default. */
bool file_size_is_allowed(uint64_t size);
/* Writes to a file that exists, such as a setting in /proc. */
__attribute__((format(printf, 3, 4))) bool file_print(int dir, const char *path, const char *format,
                                                      ...);
/* Like mkdir -p. */
bool file_make_dirs(int dir, const char *path, mode_t mode);
/* Opens the folder at an absolute `path` within `root`, making it if need be. Fails if a link or a
 * mount is in the way. */
int file_make_folder(struct arena *arena, int root, const char *path);
/* Makes `file` as `name` in `dir`. Fails if that exists. */
bool file_create(int dir, const char *name, const struct made_file *file);
/* NULL if `path` is no link. */
const char *file_read_link(struct arena *arena, const char *path);

static inline bool file_is_same(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline bool file_is_executable(const struct stat *info) {
    return S_ISREG(info->st_mode) && info->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH);
}

/* Follows the links in `path`, which starts at the link-free folder `from`. A part that is missing
 * or out of reach is kept as written. Each link that was followed is added to `links`, if given. */
const char *file_resolve(struct arena *arena, const char *from, const char *path, text_list *links);
