/* Compiled Wasm on disk. The cache only saves time: if it cannot be used, calls still run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cache {
    const char *dir; /* May be NULL, for no cache. */
    uint64_t max_size;
    bool installed; /* It is part of Hutch's installation: for all users, and as trusted as its
                       programs. */
};

struct cache_key {
    uint8_t bytes[32];
};

/* Covers the module's bytes, the engine, and the engine's settings that change compiled code. */
struct cache_key cache_key_of(const void *module, size_t size, bool metered);
/* Returns the entry as a sealed memfd, or -1 if it is missing or damaged. */
int cache_load(const struct cache *cache, const struct cache_key *key);
/* Writes an entry whole or not at all, then removes the least recently used past `max_size`. */
bool cache_store(const struct cache *cache, const struct cache_key *key, const void *code,
                 size_t size);
/* Returns `code` as a sealed memfd, or -1. */
int cache_seal(const void *code, size_t size);
