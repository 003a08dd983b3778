/* What Hutch offers a Wasm guest beyond WASI preview 1. For C with wasi-libc. */
#ifndef HUTCH_GUEST_H
#define HUTCH_GUEST_H

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <wasi/libc-find-relpath.h>

/* Returns a WASI errno. `path` is relative to the directory `dir`. */
__attribute__((import_module("hutch"), import_name("replace_file"))) int
hutch_import_replace_file(int dir, const char *path, size_t path_size, const void *data,
                          size_t size);

/* Makes `data` the content of the file at `path`, which is at every moment either old or new.
 * An existing file keeps its mode, and a link stays a link to the changed file. A file that may not
 * be written is refused. Returns 0, or -1 and sets errno. */
static inline int hutch_replace_file(const char *path, const void *data, size_t size) {
    const char *prefix;
    char storage[4096], *relative = storage;
    int dir = __wasilibc_find_relpath(path, &prefix, &relative, sizeof storage);
    if (dir < 0)
        return -1;
    errno = hutch_import_replace_file(dir, relative, strlen(relative), data, size);
    return errno ? -1 : 0;
}

#endif
