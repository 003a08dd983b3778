/* Keeps the head and the tail of a stream, in bounded memory. */
#pragma once

#include "base/buffer.h"

struct capture {
    struct buffer kept; /* Once it is full, its second half is a ring. */
    size_t ring_at;
    uint64_t total;
};

struct capture capture_new(uint64_t limit);
void capture_add(struct capture *capture, const char *data, size_t size);
/* Puts the tail in order, with a line that says how much is missing before it, and a NUL after. */
void capture_finish(struct capture *capture);
bool capture_is_cut(const struct capture *capture);
