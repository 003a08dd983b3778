/* What a sandbox remembers from one snippet to the next. src/lang acts on it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "policy/policy.h"

enum { MAX_LANGUAGES = 16 };

struct snippets {
    text_list preload;
    uint64_t usual_timeout;
    atomic_ulong count;
    pthread_mutex_t lock; /* For the next one. */
    bool has_shims[MAX_LANGUAGES];
    /* The keep_state calls of a language take turns, and the one whose turn it is owns the rest. */
    struct keeping {
        atomic_flag in_use;
        bool has_state;
    } keeping[MAX_LANGUAGES];
};

/* Texts go into `arena`. */
void snippets_init(struct snippets *snippets, const hutch_policy *policy, struct arena *arena);
void snippets_free(struct snippets *snippets);
