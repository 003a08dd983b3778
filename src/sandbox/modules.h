/* Gets compiled code for a Wasm file: from the sandbox's memory, from the cache, or by compiling.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "cache/cache.h"
#include "hutch.h"

/* Tells that a file is still the one that was hashed. */
struct file_stamp {
    uint64_t device, inode, size, modified, changed, metered;
};

struct module {
    struct file_stamp stamp;
    struct cache_key key;
    int code; /* A sealed memfd. */
    bool is_component;
};

struct modules {
    atomic_flag compiling; /* One compile uses every core, and others may want its result. */
    pthread_mutex_t lock;
    struct module recent[32];
    size_t count, next;
};

struct program;
struct result;
struct limits;

void modules_init(struct modules *modules);
void modules_free(struct modules *modules);
/* On success the caller closes `out->code`; if that is -1, `result` says why. With `rebuild`, what
 * was compiled before is not used. */
hutch_status modules_get(hutch_sandbox *sandbox, hutch_call *call, const struct limits *limits,
                         const struct program *program, bool rebuild, struct module *out,
                         struct result *result, hutch_error *err);
/* Compiles one of Hutch's own modules into the installation's cache, unless it is there. */
hutch_status modules_precompile(const hutch_sandbox *sandbox, const char *path,
                                const char *cache_dir, hutch_error *err);
