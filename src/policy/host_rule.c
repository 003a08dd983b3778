#include "policy/host_rule.h"

#include <strings.h>

#include "base/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define PORT_ADVICE "a port is a number from 1 to 65535, *, or FIRST..END with END left out"

static const char *parse_ports(const char *text, struct host_rule *rule) {
    rule->has_port = true;
    rule->first_port = 1;
    rule->last_port = UINT16_MAX;
    if (text_equal(text, "*"))
        return NULL;
    const char *dots = strstr(text, "..");
    if (!port_parse(text, dots ? (size_t)(dots - text) : strlen(text), &rule->first_port))
        return PORT_ADVICE;
    if (!dots) {
        rule->last_port = rule->first_port;
        return NULL;
    }
    if (text_equal(dots, "..65536"))
        return NULL;
    if (!port_parse(dots + 2, strlen(dots + 2), &rule->last_port))
        return PORT_ADVICE;
    return rule->last_port-- > rule->first_port ? NULL
                                                : "no port is in that range, whose end is left out";
}

static const char *parse_range(struct arena *arena, const char *text, struct host_rule *rule) {
    const char *bracket = *text == '[' ? strstr(text, "]/") : NULL;
    if (bracket)
        text = arena_format(arena, "%.*s%s", (int)(bracket - text - 1), text + 1, bracket + 1);
    rule->match = MATCH_RANGE;
    if (address_range_parse(text, &rule->range))
        return NULL;
    return "only a range, such as 10.0.0.0/8, has a slash; leave out the path, and refuse paths "
           "with --block-url";
}

static const char *parse_host(struct arena *arena, const char *text, struct host_rule *rule) {
    if (text_equal(text, "*")) {
        rule->match = MATCH_ANY;
        return NULL;
    }
    if (strchr(text, '/'))
        return parse_range(arena, text, rule);
    bool is_below = text_starts(text, "*.");
    text += is_below ? strlen("*.") : 0;
    if (strchr(text, '*'))
        return "* stands only for a whole host, or for its start, as in *.a.test";
    if (strpbrk(text, "{,"))
        return "give each host a pattern of its own";
    if (strchr(text, '@'))
        return "leave out the user and password";
    const char *problem = host_parse(text, strlen(text), &rule->host);
    if (problem)
        return problem;
    rule->match = is_below ? MATCH_BELOW : *rule->host.name ? MATCH_NAME : MATCH_RANGE;
    rule->range = (struct address_range){rule->host.address, 128};
    return is_below && !*rule->host.name ? "for many addresses write a range, as in 10.0.0.0/8"
                                         : NULL;
}

const char *host_rule_parse_place(struct arena *arena, const char *text, struct host_rule *out) {
    /* The colons of an IPv6 host all come before its bracket or its prefix. */
    const char *host_end = strpbrk(text, "]/"), *colon = strchr(host_end ? host_end : text, ':');
    if (!host_end && colon && strchr(colon + 1, ':') && !strchr(text, '@'))
        return "put an IPv6 address in brackets";
    const char *problem = parse_host(
        arena,
        colon && !strchr(text, '@') ? arena_slice(arena, text, (size_t)(colon - text)) : text, out);
    return problem || !colon ? problem : parse_ports(colon + 1, out);
}

static const char *parse_scheme(const char *text, size_t length, struct host_rule *rule) {
    if (!length || (strspn(text, LETTERS) != length && !text_starts(text, "*:")))
        return "a scheme is letters, such as https or tcp, or *";
    rule->protocols = scheme_protocols(text, length, &rule->first_port);
    rule->last_port = rule->first_port;
    return NULL;
}

const char *host_rule_parse(struct arena *arena, const char *text, struct host_rule *out) {
    *out = (struct host_rule){.text = text};
    const char *separator = strstr(text, "://"), *place = separator ? separator + 3 : text;
    const char *problem = separator ? parse_scheme(text, (size_t)(separator - text), out)
                                    : parse_scheme("https", strlen("https"), out);
    size_t length = strlen(place);
    length -= length && place[length - 1] == '/';
    if (!problem)
        problem = host_rule_parse_place(arena, arena_slice(arena, place, length), out);
    if (problem)
        return problem;
    if (!separator && (out->has_port || out->match == MATCH_ANY || strchr(text, '/')))
        return "only a name may go without a scheme; write https://HOST[:PORT] or tcp://HOST:PORT";
    if (!out->first_port)
        return "this scheme has no usual port; add one, or :* for any";
    if (out->match == MATCH_NAME && text_equal(out->host.name, "self"))
        return "'self' never matches; name the host";
    if (out->match == MATCH_BELOW && host_has_loopback_name(&out->host))
        return "a wildcard never reaches the loopback; name each host";
    return NULL;
}

bool host_rule_is_wildcard(const struct host_rule *rule) {
    if (rule->match != MATCH_RANGE)
        return rule->match != MATCH_NAME;
    return rule->range.prefix == (address_is_v4(&rule->range.first) ? 96 : 0);
}

bool host_rule_names_loopback(const struct host_rule *rule) {
    if (rule->match == MATCH_RANGE)
        return !host_rule_is_wildcard(rule) && address_is_loopback(&rule->range.first);
    return rule->match == MATCH_NAME && host_has_loopback_name(&rule->host);
}

static bool has_host(const struct host_rule *rule, const struct host *host) {
    size_t length = strlen(host->name), suffix = strlen(rule->host.name);
    switch (rule->match) {
    case MATCH_ANY:
        return true;
    case MATCH_BELOW:
        return length > suffix && host->name[length - suffix - 1] == '.' &&
               text_equal(host->name + length - suffix, rule->host.name);
    case MATCH_NAME: /* Programs look localhost up themselves, and connect to what it means. */
        if (!length && host_has_loopback_name(&rule->host))
            return address_equal(&host->address, &loopback_v4) ||
                   address_equal(&host->address, &loopback_v6);
        return text_equal(host->name, rule->host.name);
    default:
        if (text_equal(host->name, "localhost"))
            return address_range_holds(&rule->range, &loopback_v4) ||
                   address_range_holds(&rule->range, &loopback_v6);
        return !length && address_range_holds(&rule->range, &host->address);
    }
}

bool host_rule_has_place(const struct host_rule *rule, const struct host *host, uint16_t port) {
    return port >= rule->first_port && port <= rule->last_port && has_host(rule, host);
}

bool host_rule_matches(const struct host_rule *rule, const struct target *target) {
    return rule->protocols & target->protocols &&
           host_rule_has_place(rule, &target->host, target->port) &&
           !(host_rule_is_wildcard(rule) && host_is_loopback(&target->host));
}

host_rule_list host_rules_parse(struct arena *arena, const text_list *texts) {
    host_rule_list rules = {0};
    FOR_EACH (text, *texts) {
        struct host_rule rule;
        if (!host_rule_parse(arena, arena_text(arena, *text), &rule))
            LIST_ADD(arena, &rules, rule);
    }
    return rules;
}

const struct host_rule *host_rules_find(const host_rule_list *rules, const struct target *target) {
    FOR_EACH (rule, *rules)
        if (host_rule_matches(rule, target))
            return rule;
    return NULL;
}
