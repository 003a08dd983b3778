/* Holds a command's output for paging: its start in memory, and its newest part in a nameless file.
 */
#pragma once

#include "base/buffer.h"

enum { SPOOL_START_SIZE = 64 << 10, SPOOL_RING_SIZE = 64 << 20 };

struct spool {
    struct buffer start;
    int ring;      /* What follows the start, or -1. */
    uint64_t lost; /* What follows the start is gone up to here. */
    uint64_t total;
};

struct spool spool_new(void);
void spool_free(struct spool *spool);
void spool_add(struct spool *spool, const char *data, size_t size);
/* Appends up to `size` bytes from `*offset` to `into`, and returns how many. If those bytes are
 * gone, `*offset` first moves on to the oldest that are kept. */
size_t spool_read(const struct spool *spool, uint64_t *offset, size_t size, struct buffer *into);
