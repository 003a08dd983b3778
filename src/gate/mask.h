/* Writes stars over the secrets in what a server sends, so that no length changes. */
#pragma once

#include "base/buffer.h"

/* Before any thread is started. Returns false when out of memory. */
bool mask_add(const char *value);
void mask_text(char *data, size_t size);

/* For bytes that come in pieces. */
struct masker {
    struct buffer bytes, masked;
    size_t given; /* How many of them were returned last time. */
};

/* Returns what can be passed on now, which lasts until the next call. `failed` is set when memory
 * runs out. */
struct reader masker_take(struct masker *masker, const char *data, size_t size, bool is_last);
void masker_free(struct masker *masker);

/* A compressed body could not be masked, so none is asked for, and none is passed on. */
#define MASK_ACCEPT_ENCODING "Accept-Encoding: identity"
#define MASK_COMPRESSED                                                                            \
    "the server compressed its response unasked, so a secret in it could not be masked"
