/* Bounded buffers, and the one reader that untrusted bytes go through.
 * Both remember a failure, so a run of puts or takes needs one check at its end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

/* Owns its bytes and never outgrows `limit`. */
struct buffer {
    char *data;
    size_t length, capacity, limit;
    bool failed;
};

void buffer_free(struct buffer *buffer);
/* Makes room for `size` more bytes and a NUL. Sets errno to EFBIG or ENOMEM if it cannot. */
bool buffer_reserve(struct buffer *buffer, size_t size);
void buffer_put(struct buffer *buffer, const void *data, size_t size);
void buffer_put_number(struct buffer *buffer, uint64_t number);
void buffer_put_text(struct buffer *buffer, const char *text); /* With its NUL. */
void buffer_put_list(struct buffer *buffer, const text_list *list);

/* Borrows its bytes. */
struct reader {
    const char *at;
    size_t left;
    bool failed;
};

/* After a failure these give zeroes and empty texts. */
void reader_take(struct reader *reader, void *into, size_t size);
uint64_t reader_number(struct reader *reader);
const char *reader_text(struct reader *reader);
/* A number of items that follow, each of at least one byte. */
size_t reader_count(struct reader *reader);
/* It ends with a NULL that its count leaves out. */
text_list reader_list(struct reader *reader, struct arena *arena);
