/* Splits a stream into lines of a bounded size. */
#pragma once

#include "base/buffer.h"

struct lines {
    struct buffer bytes;
    size_t max_size;
    size_t start, searched; /* The next line begins at `start`, and has no end before `searched`. */
    uint64_t number;        /* Of the line that was given last, from 1. */
    int failure;            /* The errno that ended the stream, or zero. */
    bool too_long;          /* The start of the next line has been dropped. */
    bool ended;
};

struct lines lines_new(size_t max_size);
/* Reads once, when no line is left. The end of the stream, or a failure, sets `ended`. */
void lines_fill(struct lines *lines, int fd);
/* Gives the next line that is not blank, which lasts until the next fill. It is marked as failed
 * if it was too long. */
bool lines_next(struct lines *lines, struct reader *line);

static inline void lines_free(struct lines *lines) {
    buffer_free(&lines->bytes);
}

static inline bool lines_may_have_more(const struct lines *lines) {
    return lines->ended || lines->searched < lines->bytes.length;
}
