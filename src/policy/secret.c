#include "policy/secret.h"

#include <ctype.h>
#include <string.h>

const char *secret_rule_parse(struct arena *arena, const char *text, struct secret_rule *out) {
    size_t length = 0;
    while (text[length] == '_' || isalnum((unsigned char)text[length]))
        length++;
    if (!length || text[length] != '@')
        return "write NAME@PATTERN, as in TOKEN@https://api.a.test; the value comes from the "
               "caller's variable of that name";
    out->name = arena_slice(arena, text, length);
    const char *problem = host_rule_parse(arena, text + length + 1, &out->toward);
    if (problem)
        return problem;
    if (out->toward.protocols != PROTOCOL_HTTP && out->toward.protocols != PROTOCOL_TLS)
        return "a secret travels in an HTTP header, so its scheme is https or http";
    return host_rule_is_wildcard(&out->toward) && out->toward.match != MATCH_BELOW
               ? "a guest could then send it to a server of its own; name the host"
               : NULL;
}

const char *secret_placeholder(struct arena *arena, const char *name) {
    return arena_format(arena, "hutch-secret-%s-placeholder", name);
}
