#include "policy/upstream.h"

#include "base/text.h"
#include "policy/host_rule.h"

const char *const upstream_proxy_variables[] = {
    "http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy",
    "ALL_PROXY",  "no_proxy",   "NO_PROXY",    NULL,
};

const char *const upstream_trust_variables[] = {
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
    "AWS_CA_BUNDLE",
    "NPM_CONFIG_CAFILE",
    UPSTREAM_TRUST_DIR,
    NULL,
};

static const char *variable(char *const *env, const char *lower, const char *upper) {
    const char *found = NULL;
    size_t length = strlen(lower);
    for (; *env; env++)
        if ((text_starts(*env, lower) || (!found && text_starts(*env, upper))) &&
            (*env)[length] == '=' && (*env)[length + 1])
            found = *env + length + 1;
    return found;
}

const char *upstream_trust_file(char *const *env) {
    const char *file = NULL;
    for (const char *const *name = upstream_trust_variables; !file && name[1]; name++)
        file = variable(env, *name, *name);
    return file;
}

/* An entry of no_proxy is a domain with all below it, an address or a range, perhaps with a port.
 */
static bool is_exempt_by(const char *entry, size_t length, const struct target *target) {
    SCRATCH_ARENA(arena);
    const char *text = arena_slice(&arena, entry, length);
    struct host_rule rule = {.first_port = 1, .last_port = UINT16_MAX};
    if (address_range_parse(text, &rule.range))
        rule.match = MATCH_RANGE;
    else if (host_rule_parse_place(&arena, text + (text[1] ? strspn(text, "*.") : 0), &rule))
        return false;
    if (host_rule_has_place(&rule, &target->host, target->port))
        return true;
    rule.match = rule.match == MATCH_NAME ? MATCH_BELOW : rule.match;
    return host_rule_has_place(&rule, &target->host, target->port);
}

static bool is_exempt(const char *list, const struct target *target) {
    for (size_t length; list && *(list += strspn(list, ", ")); list += length) {
        length = strcspn(list, ", ");
        if (is_exempt_by(list, length, target))
            return true;
    }
    return false;
}

enum protocol upstream_likely_protocol(const struct target *target) {
    if (target->protocols == PROTOCOL_HTTP ||
        (target->protocols & PROTOCOL_HTTP && target->port == 80))
        return PROTOCOL_HTTP;
    return target->protocols & PROTOCOL_OTHER && target->port != 443 ? PROTOCOL_OTHER
                                                                     : PROTOCOL_TLS;
}

const char *upstream_proxy_for(const struct target *target, char *const *env) {
    if (target->protocols == PROTOCOL_UDP || host_is_loopback(&target->host))
        return NULL;
    enum protocol protocol = upstream_likely_protocol(target);
    const char *proxy = protocol == PROTOCOL_HTTP  ? variable(env, "http_proxy", "HTTP_PROXY")
                        : protocol == PROTOCOL_TLS ? variable(env, "https_proxy", "HTTPS_PROXY")
                                                   : NULL;
    proxy = proxy ? proxy : variable(env, "all_proxy", "ALL_PROXY");
    return proxy && !is_exempt(variable(env, "no_proxy", "NO_PROXY"), target) ? proxy : NULL;
}
