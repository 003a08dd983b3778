/* Reading, writing and finding files. Failures leave their cause in errno. */
#pragma once

#include <linux/openat2.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/buffer.h"

enum { MAX_LINKS = 40 }; /* In one path, as in the kernel. */

/* openat2, always close-on-exec. `resolve` holds RESOLVE_ flags. New files get mode 0666. */
int file_open(int dir, const char *path, int flags, unsigned resolve);
/* Appends the rest of `fd` to `into` and puts a NUL after it. */
bool file_read_all(int fd, struct buffer *into);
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

/* Follows the links in `path`, which starts at the link-free folder `from`. A part that is missing
 * or out of reach is kept as written. Each link that was followed is added to `links`, if given. */
const char *file_resolve(struct arena *arena, const char *from, const char *path, text_list *links);
