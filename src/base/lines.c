#include "base/lines.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { READ_SIZE = 64 << 10, KEPT_CAPACITY = 4 * READ_SIZE };

struct lines lines_new(size_t max_size) {
    return (struct lines){.bytes.limit = max_size + READ_SIZE, .max_size = max_size};
}

static void drop_used_bytes(struct lines *lines) {
    struct buffer *bytes = &lines->bytes;
    size_t kept = bytes->length - lines->start;
    if (kept > lines->max_size) {
        lines->too_long = true;
        kept = 0;
    }
    if (kept && lines->start)
        memmove(bytes->data, bytes->data + lines->start, kept);
    if (!kept && bytes->capacity > KEPT_CAPACITY)
        buffer_free(bytes);
    bytes->length = lines->searched = kept;
    lines->start = 0;
}

void lines_fill(struct lines *lines, int fd) {
    struct buffer *bytes = &lines->bytes;
    drop_used_bytes(lines);
    ssize_t size =
        buffer_reserve(bytes, READ_SIZE) ? read(fd, bytes->data + bytes->length, READ_SIZE) : -1;
    if (size > 0) {
        bytes->length += (size_t)size;
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
        lines->ended = true;
        lines->failure = size ? errno : 0;
        buffer_put(bytes, "\n", 1); /* The last line may lack its own. */
    }
}

bool lines_next(struct lines *lines, struct reader *line) {
    struct buffer *bytes = &lines->bytes;
    while (lines->searched < bytes->length) {
        const char *start = bytes->data + lines->start;
        const char *end =
            memchr(bytes->data + lines->searched, '\n', bytes->length - lines->searched);
        if (!end)
            break;
        size_t size = (size_t)(end - start);
        *line = (struct reader){start, size, lines->too_long || size > lines->max_size};
        lines->start = lines->searched = lines->start + size + 1;
        lines->too_long = false;
        lines->number++;
        if (line->failed || start + strspn(start, " \t\r") != end)
            return true;
    }
    lines->searched = bytes->length;
    return false;
}
