#include "policy/network.h"

#include <strings.h>

#include "base/text.h"

const char *network_block_parse(const char *text, struct network_block *out) {
    *out = (struct network_block){.text = text, .is_private = strcasecmp(text, "private") == 0};
    if (out->is_private || address_range_parse(text, &out->range))
        return NULL;
    return "write private, an address, or a range such as 10.0.0.0/8";
}

const char *published_port_parse(const char *text, struct published_port *out) {
    const char *colon = strchr(text, ':'), *inside = colon ? colon + 1 : text;
    if (port_parse(text, strcspn(text, ":"), &out->outside) &&
        port_parse(inside, strlen(inside), &out->inside))
        return NULL;
    return "write PORT or HOST_PORT:PORT, each from 1 to 65535";
}

text_list network_allowed_patterns(struct arena *arena, const struct network_settings *settings) {
    text_list patterns = {0};
    FOR_EACH (text, settings->allowed_hosts)
        LIST_ADD(arena, &patterns, arena_text(arena, *text));
    FOR_EACH (text, settings->secrets)
        if (!list_has(&patterns, strchr(*text, '@') + 1))
            LIST_ADD(arena, &patterns, arena_text(arena, strchr(*text, '@') + 1));
    return patterns;
}

struct network_rules network_rules_parse(struct arena *arena,
                                         const struct network_settings *settings) {
    text_list patterns = network_allowed_patterns(arena, settings);
    struct network_rules rules = {.allowed = host_rules_parse(arena, &patterns)};
    struct secret_rule secret;
    FOR_EACH (text, settings->secrets)
        if (!secret_rule_parse(arena, arena_text(arena, *text), &secret))
            LIST_ADD(arena, &rules.secrets, secret);
    struct network_block network;
    FOR_EACH (text, settings->blocked_networks)
        if (!network_block_parse(arena_text(arena, *text), &network))
            LIST_ADD(arena, &rules.networks, network);
    struct url_block url;
    FOR_EACH (text, settings->blocked_urls)
        if (!url_block_parse(arena, arena_text(arena, *text), &url))
            LIST_ADD(arena, &rules.urls, url);
    return rules;
}

static struct network_verdict refusal(const char *reason) {
    return (struct network_verdict){.reason = reason, .remedy = ""};
}

const char *network_remedy(struct arena *arena, const struct target *target) {
    return arena_format(arena, "--allow-host %s",
                        text_shell_word(arena, target_pattern(arena, target)));
}

static struct network_verdict curable(struct arena *arena, const char *reason,
                                      const struct target *target) {
    return (struct network_verdict){.reason = reason, .remedy = network_remedy(arena, target)};
}

static const struct address *address_of(const struct network_query *query) {
    return *query->target.host.name ? query->address : &query->target.host.address;
}

static bool is_internal(const struct network_query *query) {
    const struct address *address = address_of(query);
    if (!address)
        return host_has_loopback_name(&query->target.host);
    for (size_t i = 0; query->own && i < query->own->count; i++)
        if (address_equal(&query->own->at[i], address))
            return true;
    return address_is_private(address);
}

static const struct network_block *block_on(const struct network_rules *rules,
                                            const struct address *address, bool names_loopback) {
    FOR_EACH (block, rules->networks)
        if (block->is_private
                ? address_is_private(address) && !(names_loopback && address_is_loopback(address))
                : address_range_holds(&block->range, address))
            return block;
    return NULL;
}

static bool rule_reaches(const struct network_rules *rules, const struct host_rule *rule,
                         const struct network_query *query) {
    const struct address *address = address_of(query);
    if (!host_rule_matches(rule, &query->target) ||
        (host_rule_is_wildcard(rule) && is_internal(query)))
        return false;
    return !address ||
           ((rule->match != MATCH_RANGE || address_range_holds(&rule->range, address)) &&
            !block_on(rules, address, host_rule_names_loopback(rule)));
}

static struct network_verdict explain_miss(const struct network_rules *rules, struct arena *arena,
                                           const struct network_query *query) {
    const struct target *target = &query->target;
    const struct address *address = address_of(query);
    const struct network_block *block =
        address ? block_on(rules, address, host_is_loopback(&target->host)) : NULL;
    if (block)
        return refusal(arena_format(arena, "block_networks %s covers %s", block->text,
                                    address_format(address).text));
    FOR_EACH (rule, rules->allowed)
        if (host_rule_is_wildcard(rule) && rule->protocols & target->protocols &&
            host_rule_has_place(rule, &target->host, target->port))
            return curable(arena,
                           arena_format(arena,
                                        "the wildcard %s reaches neither private addresses nor "
                                        "this machine's own",
                                        rule->text),
                           target);
    return curable(arena, "no rule allows it", target);
}

static struct network_verdict judge_host(const struct network_rules *rules, struct arena *arena,
                                         const struct network_query *query) {
    const struct host_rule *first = NULL;
    unsigned protocols = 0, by_exact_rules = 0;
    FOR_EACH (rule, rules->allowed) {
        if (!rule_reaches(rules, rule, query))
            continue;
        first = first ? first : rule;
        protocols |= rule->protocols & query->target.protocols;
        if (!host_rule_is_wildcard(rule))
            by_exact_rules |= rule->protocols & query->target.protocols;
    }
    if (!first)
        return explain_miss(rules, arena, query);
    return (struct network_verdict){
        .protocols = protocols,
        .needs_address = rules->networks.count || protocols != by_exact_rules,
        .reason = arena_format(arena, "allowed_outbound_hosts has %s", first->text),
        .remedy = "",
    };
}

struct network_verdict network_judge_url(const struct network_rules *rules, struct arena *arena,
                                         const struct network_query *query) {
    struct network_verdict verdict = refusal("");
    verdict.protocols = query->target.protocols;
    FOR_EACH (block, rules->urls) {
        if (!url_block_has_host(block, &query->target))
            continue;
        if (!*block->path || (query->path && url_block_has_path(block, query->path)))
            return refusal(arena_format(arena, "block_urls has %s", block->place.text));
        if (query->path)
            continue;
        verdict.protocols &= PROTOCOL_HTTP | PROTOCOL_TLS;
        verdict.reason =
            arena_format(arena, "block_urls has %s, so only HTTP and HTTPS may be spoken there",
                         block->place.text);
    }
    return verdict;
}

struct network_verdict network_judge(const struct network_rules *rules, struct arena *arena,
                                     const struct network_query *query) {
    struct network_verdict by_url = network_judge_url(rules, arena, query);
    if (!by_url.protocols)
        return by_url;
    struct network_verdict verdict = judge_host(rules, arena, query);
    if (verdict.protocols && !(verdict.protocols &= by_url.protocols))
        return refusal(by_url.reason);
    return verdict;
}

bool network_has_secret_for(const struct network_rules *rules, const struct target *target) {
    FOR_EACH (secret, rules->secrets)
        if (host_rule_matches(&secret->toward, target))
            return true;
    return false;
}

bool network_inspects(const struct network_rules *rules, const struct target *target) {
    FOR_EACH (block, rules->urls)
        if (url_block_has_host(block, target))
            return true;
    return network_has_secret_for(rules, target);
}

bool network_inspects_some_tls(const struct network_rules *rules) {
    bool any = false;
    FOR_EACH (block, rules->urls)
        any |= *block->path != '\0';
    FOR_EACH (secret, rules->secrets)
        any |= secret->toward.protocols == PROTOCOL_TLS;
    return any;
}

hutch_denial network_denial(struct arena *arena, const struct network_query *query,
                            struct network_verdict verdict) {
    const char *target = target_format(arena, &query->target);
    if (!query->path || *verdict.remedy)
        return (hutch_denial){"connect", target, verdict.reason, verdict.remedy};
    return (hutch_denial){"request", arena_format(arena, "%s%.1000s", target, query->path),
                          verdict.reason, verdict.remedy};
}
