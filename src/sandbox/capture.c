#include "sandbox/capture.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { SMALLEST_WITH_MARK = 256 };

struct capture capture_new(uint64_t limit) {
    return (struct capture){.kept.limit = limit < SIZE_MAX / 2 ? limit : SIZE_MAX / 2};
}

void capture_add(struct capture *capture, const char *data, size_t size) {
    struct buffer *kept = &capture->kept;
    capture->total += size;
    size_t fits = size < kept->limit - kept->length ? size : kept->limit - kept->length;
    buffer_put(kept, data, fits);
    size_t head = kept->limit / 2, ring = kept->limit - head;
    for (size_t done = fits; done < size && ring && !kept->failed;) {
        size_t part = size - done < ring - capture->ring_at ? size - done : ring - capture->ring_at;
        memcpy(kept->data + head + capture->ring_at, data + done, part);
        capture->ring_at = (capture->ring_at + part) % ring;
        done += part;
    }
}

bool capture_is_cut(const struct capture *capture) {
    return capture->total > capture->kept.limit;
}

static void reverse(char *start, char *end) {
    while (start + 1 < end) {
        char first = *start;
        *start++ = *--end;
        *end = first;
    }
}

/* The mark takes the place of kept bytes, so the limit holds. Its length depends on the number in
 * it, which depends on its length, so this repeats until they agree. */
static void mark_gap(struct capture *capture, char *tail) {
    char mark[64];
    size_t length = 0;
    for (size_t before = SIZE_MAX; length != before;) {
        before = length;
        length = (size_t)snprintf(mark, sizeof mark, "\n[... %" PRIu64 " bytes left out ...]\n",
                                  capture->total - capture->kept.length + before);
    }
    memcpy(tail - length, mark, length);
}

void capture_finish(struct capture *capture) {
    struct buffer *kept = &capture->kept;
    if (!kept->data || kept->failed)
        return;
    char *tail = kept->data + kept->limit / 2 * capture_is_cut(capture),
         *end = kept->data + kept->length;
    *end = '\0';
    if (!capture_is_cut(capture))
        return;
    reverse(tail, tail + capture->ring_at);
    reverse(tail + capture->ring_at, end);
    reverse(tail, end);
    if (kept->limit >= SMALLEST_WITH_MARK)
        mark_gap(capture, tail);
}
