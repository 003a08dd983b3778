/* What Hutch offers a Wasm guest beyond WASI preview 1. For C with wasi-libc. */
#ifndef HUTCH_GUEST_H
#define HUTCH_GUEST_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <wasi/libc-find-relpath.h>

#define HUTCH_IMPORT(name) __attribute__((import_module("hutch"), import_name(#name)))

/* These return a WASI errno. `path` is relative to the directory `dir`. For the two that get and
 * set a mode, an empty one means `dir` itself, which may then be any descriptor. */
HUTCH_IMPORT(replace_file)
int hutch_import_replace_file(int dir, const char *path, size_t path_size, const void *data,
                              size_t size);
HUTCH_IMPORT(get_mode)
int hutch_import_get_mode(int dir, int follows, const char *path, size_t path_size, uint32_t *mode);
HUTCH_IMPORT(set_mode)
int hutch_import_set_mode(int dir, const char *path, size_t path_size, uint32_t mode);
HUTCH_IMPORT(create_file)
int hutch_import_create_file(int dir, const char *path, size_t path_size, uint32_t mode, int *fd);
HUTCH_IMPORT(create_folder)
int hutch_import_create_folder(int dir, const char *path, size_t path_size, uint32_t mode);

/* A path as those take it. `dir` is -1, which they refuse, if no directory holds it. */
typedef struct {
    int dir;
    char *path;
    size_t size;
    char storage[4096];
} hutch_place;

static inline void hutch_find(const char *path, hutch_place *place) {
    const char *prefix;
    place->path = place->storage;
    place->dir = __wasilibc_find_relpath(path, &prefix, &place->path, sizeof place->storage);
    place->size = place->dir < 0 ? 0 : strlen(place->path);
}

/* Makes `data` the content of the file at `path`, which is at every moment either old or new.
 * An existing file keeps its mode, and a link stays a link to the changed file. A file that may not
 * be written is refused. Returns 0, or -1 and sets errno. */
static inline int hutch_replace_file(const char *path, const void *data, size_t size) {
    hutch_place place;
    hutch_find(path, &place);
    if (place.dir < 0)
        return -1;
    errno = hutch_import_replace_file(place.dir, place.path, place.size, data, size);
    return errno ? -1 : 0;
}

enum {
    HUTCH_HTTP_FOLLOW = 1,  /* Follow up to 20 redirects; each is checked again. */
    HUTCH_HTTP_DECODE = 2,  /* Ask for compression, and undo it. */
    HUTCH_HTTP_NO_WAIT = 4, /* Return once it is sent, with only `body` set. */
};

/* Every field is 32 bits wide. Texts end with a NUL. */
typedef struct {
    const char *method, *url;
    const char *headers; /* "Name: value" lines, each ended by "\n"; or NULL. */
    const void *body;
    size_t body_size;
    uint32_t flags;
    uint32_t timeout_ms; /* For the whole exchange, its body included; zero for none. */
} hutch_http_request;

typedef struct {
    /* The caller's buffer. It gets the final URL and then the header lines, each ended by "\n"; or
     * the reason for a failure. What does not fit is left out, and a NUL always ends it. */
    char *text;
    size_t text_size;
    uint32_t status;
    int body; /* A descriptor to read and close. If the body is cut short, its last read fails. */
} hutch_http_response;

/* Makes one HTTP or HTTPS request, and waits for the response's head. Returns zero for any status,
 * or a WASI errno: EACCES if the policy refuses it. */
HUTCH_IMPORT(http)
int hutch_http(const hutch_http_request *request, hutch_http_response *response);

/* Waits for the head of a response that was asked for with HUTCH_HTTP_NO_WAIT, which has come once
 * `body` is readable. Returns what hutch_http would have. `body` is to be closed either way. */
HUTCH_IMPORT(http_wait)
int hutch_http_wait(hutch_http_response *response);

#endif
