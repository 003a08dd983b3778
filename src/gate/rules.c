#include "gate/rules.h"

#include "base/thread.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena storage;
static struct network_rules rules;

struct network_rules rules_start(const struct network_settings *settings) {
    rules = network_rules_parse(&storage, settings);
    if (storage.failed)
        _exit(1);
    return rules;
}

bool rules_allow(const char *pattern) {
    LOCKED(&lock);
    struct host_rule rule;
    if (host_rule_parse(&storage, arena_text(&storage, pattern), &rule))
        return false;
    LIST_ADD(&storage, &rules.allowed, rule);
    return !storage.failed;
}

/* A list grows into new memory and keeps the old, so a copy stays valid without the lock. */
static struct network_rules current(void) {
    LOCKED(&lock);
    return rules;
}

struct network_verdict rules_judge(struct arena *arena, const struct network_query *query) {
    struct network_rules now = current();
    return network_judge(&now, arena, query);
}

struct network_verdict rules_judge_url(struct arena *arena, const struct network_query *query) {
    struct network_rules now = current();
    return network_judge_url(&now, arena, query);
}

bool rules_block_networks(void) {
    return rules.networks.count;
}

bool rules_block_urls(void) {
    return rules.urls.count;
}

bool rules_inspect_any(void) {
    return rules.urls.count || rules.secrets.count;
}

bool rules_inspect(const struct target *target) {
    return network_inspects(&rules, target);
}

bool rules_have_secret_for(const struct target *target) {
    return network_has_secret_for(&rules, target);
}
