#include "source.h"

#include <errno.h>
#include <unistd.h>
#include <wasi/api.h>

#include "base/scope.h"

enum { FIRST_READ = 1000 };

/* libc's openat asks the host about the directory first, which doubles the cost. */
int source_open(int dir, const char *path, bool is_directory) {
    __wasi_rights_t rights = __WASI_RIGHTS_FD_READ | __WASI_RIGHTS_FD_FILESTAT_GET;
    __wasi_rights_t of_directories =
        __WASI_RIGHTS_FD_READDIR | __WASI_RIGHTS_PATH_OPEN | __WASI_RIGHTS_PATH_FILESTAT_GET;
    __wasi_fd_t fd;
    /* Not blocking, lest a named pipe hold the call up. */
    int error = __wasi_path_open(
        dir, __WASI_LOOKUPFLAGS_SYMLINK_FOLLOW, path, is_directory ? __WASI_OFLAGS_DIRECTORY : 0,
        is_directory ? of_directories : rights, is_directory ? rights | of_directories : 0,
        __WASI_FDFLAGS_NONBLOCK, &fd);
    return error ? -error : fd;
}

/* Asks for as much as is held already, so that a huge line takes few reads. */
static int read_more(int fd, struct buffer *into, size_t least, bool ends_if_short, bool *ended) {
    size_t wanted = MAX(MIN(MAX(least, into->length), into->limit - into->length), 1);
    if (!buffer_reserve(into, wanted))
        return errno;
    ssize_t got = read(fd, into->data + into->length, wanted);
    if (got < 0)
        return errno;
    into->length += (size_t)got;
    *ended = !got || (ends_if_short && (size_t)got < wanted);
    return 0;
}

int source_read_rest(int fd, struct buffer *into) {
    int error = 0;
    for (bool ended = false; !ended && !error;) {
        size_t spare = into->capacity - into->length;
        error = read_more(fd, into, spare > 1 ? spare - 1 : FIRST_READ, false, &ended);
    }
    return error;
}

int source_load(int dir, const char *path, struct buffer *into) {
    buffer_reuse(into, MAX_HELD_BYTES);
    SCOPED(drop_fd) int fd = source_open(dir, path, false);
    return fd < 0 ? -fd : source_read_rest(fd, into);
}

static void forget(struct buffer *text, size_t used) {
    if (used)
        memmove(text->data, text->data + used, text->length -= used);
}

static int decode_whole(struct source *source) {
    int error = source_read_rest(source->fd, &source->text);
    if (error)
        return error;
    SCOPED(buffer_free) struct buffer bytes = source->text;
    source->text = (struct buffer){.limit = MAX_HELD_BYTES};
    encoding_decode(source->encoding, span_of(&bytes), false, &source->text);
    source->ended = true;
    return source->text.failed ? EFBIG : 0;
}

int source_begin(struct source *source, int fd) {
    source->fd = fd;
    buffer_reuse(&source->text, MAX_HELD_BYTES);
    int error = source_slide(source, 0);
    if (error)
        return error;
    source->encoding = encoding_of_mark(span_of(&source->text));
    forget(&source->text, encoding_mark_size(source->encoding));
    return encoding_is_wide(source->encoding) ? decode_whole(source) : 0;
}

int source_slide(struct source *source, size_t used) {
    forget(&source->text, used);
    return read_more(source->fd, &source->text, source->chunk, source->ends_at_short_read,
                     &source->ended);
}
