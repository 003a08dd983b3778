/* Runs of bytes, and SIMD searches in them. A search that finds nothing returns `end`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"

/* Borrows its bytes. */
struct span {
    const char *at, *end;
};

static inline size_t span_size(struct span span) {
    return (size_t)(span.end - span.at);
}

static inline struct span span_of_text(const char *text) {
    return (struct span){text, text + strlen(text)};
}

static inline struct span span_of(const struct buffer *buffer) {
    const char *data = buffer->data ? buffer->data : "";
    return (struct span){data, data + buffer->length};
}

static inline void span_put(struct buffer *into, struct span span) {
    buffer_put(into, span.at, span_size(span));
}

/* Forgets the content and any failure, and keeps the memory. */
static inline void buffer_reuse(struct buffer *buffer, size_t limit) {
    *buffer = (struct buffer){buffer->data, .capacity = buffer->capacity, .limit = limit};
}

static inline bool span_equal(struct span a, struct span b) {
    return span_size(a) == span_size(b) && memcmp(a.at, b.at, span_size(a)) == 0;
}

const char *scan_byte(const char *at, const char *end, char byte);
const char *scan_non_ascii(const char *at, const char *end);
/* Finds the first byte that is a CR or not ASCII. */
const char *scan_plain(const char *at, const char *end);
size_t scan_count_newlines(const char *at, const char *end);
/* The start of the line that holds `at`, but not before `floor`. */
const char *scan_line_start(const char *floor, const char *at);
/* The start of the line `count` lines above the one that starts at `at`. */
const char *scan_lines_back(const char *floor, const char *at, size_t count);
/* The start of the line `count` lines below the one that holds `at`. */
const char *scan_lines_ahead(const char *at, const char *end, size_t count);

static inline bool scan_has_nul(struct span span) {
    return scan_byte(span.at, span.end, '\0') < span.end;
}

/* A whole line without its LF or CRLF. */
static inline struct span scan_chomp(struct span line) {
    if (line.end > line.at && line.end[-1] == '\n')
        line.end -= span_size(line) > 1 && line.end[-2] == '\r' ? 2 : 1;
    return line;
}

struct needle {
    struct span text;  /* Not empty. */
    bool ignores_case; /* Of ASCII letters. */
    size_t probes[2];  /* Where its two rarest bytes are. */
};

struct needle needle_make(struct span text, bool ignores_case);
const char *needle_find(const struct needle *needle, const char *at, const char *end);
