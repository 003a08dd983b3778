#include "sandbox/snippets.h"

void snippets_init(struct snippets *snippets, const hutch_policy *policy, struct arena *arena) {
    pthread_mutex_init(&snippets->lock, NULL);
    snippets->usual_timeout = policy_gives(policy, "timeout") ? UNLIMITED : USUAL_TIMEOUT;
    FOR_EACH (module, policy->preload)
        LIST_ADD(arena, &snippets->preload, arena_text(arena, *module));
}

void snippets_free(struct snippets *snippets) {
    pthread_mutex_destroy(&snippets->lock);
}
