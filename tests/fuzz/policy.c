/* A policy's JSON, then URLs to judge by its rules. An address is what later names resolve to. */
#include "fuzz.h"
#include "policy/settings.h"
#include "policy/upstream.h"
#include "policy/url.h"

static bool same_setting(const struct setting *setting, const hutch_policy *a,
                         const hutch_policy *b) {
    const void *first = (const char *)a + setting->offset,
               *second = (const char *)b + setting->offset;
    if (setting_is_limit(setting))
        return *(const uint64_t *)first == *(const uint64_t *)second;
    if (!setting->shown.repeats) {
        const char *one = *(const char *const *)first, *other = *(const char *const *)second;
        return one && other ? text_equal(one, other) : one == other;
    }
    const text_list *one = first, *other = second;
    bool same = one->count == other->count;
    for (size_t i = 0; same && i < one->count; i++)
        same = text_equal(one->at[i], other->at[i]);
    return same;
}

static void require_same(const hutch_policy *a, const hutch_policy *b) {
    REQUIRE(a->given == b->given);
    for (size_t i = 0; setting_at(i); i++)
        REQUIRE(same_setting(setting_at(i), a, b));
}

static void check_quantities(const hutch_policy *policy) {
    const struct setting *setting;
    for (size_t i = 0; (setting = setting_at(i)); i++) {
        if (setting->type != SETTING_QUANTITY || !(policy->given & setting_bit(setting)))
            continue;
        uint64_t value = *(const uint64_t *)((const char *)policy + setting->offset), again;
        REQUIRE(value >= setting->least && value <= setting->most);
        REQUIRE(units_parse(setting->units, units_format(setting->units, value).text, &again));
        REQUIRE(again == value);
    }
}

static void check_narrowing(const hutch_policy *policy) {
    hutch_policy *overlay = hutch_policy_new(), *sandbox = hutch_policy_new();
    hutch_error err;
    struct limits narrowed = sandbox->limits;
    if (succeeded(policy_copy_for_call(overlay, policy, &err), &err))
        succeeded(policy_narrow(&narrowed, overlay, &err), &err);
    struct limits lowered = narrowed;
    limits_lower(&lowered, &sandbox->limits);
    REQUIRE(memcmp(&lowered, &narrowed, sizeof lowered) == 0);
    hutch_policy_free(overlay);
    hutch_policy_free(sandbox);
}

/* What a message shows is what was judged, and the rule that it suggests is one that helps. */
static void check_spelling(struct arena *arena, const struct url *url) {
    struct url again;
    REQUIRE(*url->path == '/' && !strstr(arena_format(arena, "%s/", url->path), "/../"));
    REQUIRE(!strpbrk(url->path, " \r\n?#") && !strpbrk(url->query, " \r\n#"));
    REQUIRE(!url_parse(arena, url_format(arena, url), &again));
    REQUIRE(again.target.protocols & url->target.protocols);
    again.target.protocols = url->target.protocols;
    REQUIRE(target_equal(&again.target, &url->target) && text_equal(again.path, url->path));
    struct host_rule rule;
    if (text_equal(url->target.host.name, "self"))
        return;
    REQUIRE(!host_rule_parse(arena, target_pattern(arena, &url->target), &rule));
    REQUIRE(host_rule_matches(&rule, &url->target) && !host_rule_is_wildcard(&rule));
}

static void check_verdict(struct arena *arena, const struct network_rules *rules,
                          const struct network_query *query) {
    struct network_verdict verdict = network_judge(rules, arena, query);
    network_denial(arena, query, verdict);
    network_inspects(rules, &query->target);
    REQUIRE(*verdict.reason && !(verdict.protocols & ~query->target.protocols));
    if (!verdict.protocols)
        return;
    const struct address *address =
        *query->target.host.name ? query->address : &query->target.host.address;
    bool is_named = false;
    FOR_EACH (rule, rules->allowed)
        is_named |= host_rule_matches(rule, &query->target) && !host_rule_is_wildcard(rule);
    REQUIRE(host_rules_find(&rules->allowed, &query->target));
    REQUIRE(is_named || !address || !address_is_private(address));
    FOR_EACH (block, rules->networks)
        REQUIRE(block->is_private || !address || !address_range_holds(&block->range, address));
    FOR_EACH (block, rules->urls)
        REQUIRE(!url_block_has_host(block, &query->target) ||
                !url_block_has_path(block, query->path));
}

static void judge_urls(const hutch_policy *policy, struct reader *input, struct arena *arena) {
    const struct network_settings *settings = &policy->network;
    struct network_rules rules = network_rules_parse(arena, settings);
    REQUIRE(rules.allowed.count >= settings->allowed_hosts.count &&
            rules.networks.count == settings->blocked_networks.count &&
            rules.urls.count == settings->blocked_urls.count &&
            rules.secrets.count == settings->secrets.count);
    text_list env = policy->env;
    env.capacity = env.count;
    LIST_ADD(arena, &env, NULL);
    struct address address;
    bool is_resolved = false;
    while (input->left) {
        const char *text = next_text(input, arena);
        struct url url;
        if (url_parse(arena, text, &url)) {
            is_resolved = address_parse(text, &address);
            continue;
        }
        check_spelling(arena, &url);
        upstream_proxy_for(&url.target, (char *const *)env.at);
        check_verdict(
            arena, &rules,
            &(struct network_query){url.target, is_resolved ? &address : NULL, .path = url.path});
    }
}

void fuzz_one(struct reader *input, struct arena *arena) {
    hutch_error err;
    hutch_policy *policy = hutch_policy_new();
    REQUIRE(hutch_policy_set(policy, "env", "EARLIER=1", &err) == HUTCH_OK);
    hutch_policy *before = policy_copy(policy);
    struct reader json = next_part(input, arena);
    if (!succeeded(hutch_policy_load_json(policy, json.at, json.left, &err), &err))
        require_same(policy, before);
    hutch_policy *copy = policy_copy(policy);
    require_same(policy, copy);
    hutch_policy_free(policy);
    hutch_policy_free(before);
    check_quantities(copy);
    check_narrowing(copy);
    judge_urls(copy, input, arena);
    hutch_policy_free(copy);
}
