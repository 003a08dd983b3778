#include "policy/target.h"

#include <arpa/inet.h>
#include <strings.h>

#include "base/scope.h"
#include "base/text.h"

#define DIGITS "0123456789"

enum { MAX_LABEL_LENGTH = 63 };

static const struct scheme {
    const char *name;
    unsigned protocols;
    uint16_t port;
} schemes[] = {
    {"http", PROTOCOL_HTTP, 80},   {"https", PROTOCOL_TLS, 443},     {"udp", PROTOCOL_UDP, 0},
    {"tcp", PROTOCOL_TCP, 0},      {"ws", PROTOCOL_HTTP, 80},        {"wss", PROTOCOL_TLS, 443},
    {"mysql", PROTOCOL_TCP, 3306}, {"postgres", PROTOCOL_TCP, 5432}, {"redis", PROTOCOL_TCP, 6379},
    {"mqtt", PROTOCOL_TCP, 1883},
};

static const char *check_labels(const char *name) {
    if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz" DIGITS "-_.")])
        return "a name holds only ASCII letters, digits, '-', '_' and '.'; write others in "
               "punycode";
    for (const char *label = name;; label++) {
        size_t length = strcspn(label, ".");
        if (!length || length > MAX_LABEL_LENGTH)
            return "each part of a name has 1 to 63 characters";
        label += length;
        if (!*label)
            return NULL;
    }
}

const char *host_parse(const char *text, size_t length, struct host *out) {
    *out = (struct host){0};
    bool has_brackets = length > 2 && text[0] == '[' && text[length - 1] == ']';
    text += has_brackets;
    length -= has_brackets ? 2 : length > 1 && text[length - 1] == '.';
    if (!length || length > MAX_NAME_LENGTH || memchr(text, '\0', length))
        return "a host has 1 to 253 characters";
    char name[sizeof out->name] = "";
    for (size_t i = 0; i < length; i++)
        name[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
    if (has_brackets || strchr(name, ':'))
        return address_parse(name, &out->address) ? NULL : "the IPv6 address is not valid";
    const char *problem = check_labels(name);
    if (problem)
        return problem;
    struct in_addr number;
    if (inet_aton(name, &number)) {
        out->address = address_of_v4(ntohl(number.s_addr));
        return NULL;
    }
    const char *dot = strrchr(name, '.'), *last = dot ? dot + 1 : name;
    if (!last[strspn(last, DIGITS)])
        return "the IPv4 address is not valid";
    memcpy(out->name, name, sizeof name);
    return NULL;
}

bool host_has_loopback_name(const struct host *host) {
    const char *dot = strrchr(host->name, '.');
    return text_equal(dot ? dot + 1 : host->name, "localhost");
}

bool host_is_loopback(const struct host *host) {
    return *host->name ? host_has_loopback_name(host) : address_is_loopback(&host->address);
}

const char *host_format(struct arena *arena, const struct host *host) {
    if (*host->name)
        return arena_text(arena, host->name);
    return arena_format(arena, address_is_v4(&host->address) ? "%s" : "[%s]",
                        address_format(&host->address).text);
}

bool port_parse(const char *text, size_t length, uint16_t *out) {
    unsigned port = 0;
    for (size_t i = 0; i < length; i++) {
        if (text[i] < '0' || text[i] > '9' || port > UINT16_MAX)
            return false;
        port = port * 10 + (unsigned)(text[i] - '0');
    }
    *out = (uint16_t)port;
    return port > 0 && port <= UINT16_MAX;
}

unsigned scheme_protocols(const char *scheme, size_t length, uint16_t *default_port) {
    *default_port = 0;
    for (const struct scheme *known = schemes; known < schemes + COUNT(schemes); known++) {
        if (strlen(known->name) == length && strncasecmp(known->name, scheme, length) == 0) {
            *default_port = known->port;
            return known->protocols;
        }
    }
    return PROTOCOL_TCP;
}

bool target_equal(const struct target *a, const struct target *b) {
    return a->protocols == b->protocols && a->port == b->port &&
           text_equal(a->host.name, b->host.name) &&
           address_equal(&a->host.address, &b->host.address);
}

/* A connection to the web's own ports is taken for the web, whose rules are the narrower. */
static const struct scheme *scheme_of(const struct target *target) {
    const struct scheme *scheme = schemes;
    while (!text_equal(scheme->name, "tcp") && scheme->protocols != target->protocols &&
           !(target->protocols == PROTOCOL_TCP && scheme->port && scheme->port == target->port))
        scheme++;
    return scheme;
}

const char *target_format(struct arena *arena, const struct target *target) {
    return arena_format(arena, "%s://%s:%u", scheme_of(target)->name,
                        host_format(arena, &target->host), target->port);
}

const char *target_pattern(struct arena *arena, const struct target *target) {
    const struct scheme *scheme = scheme_of(target);
    if (scheme->port != target->port)
        return target_format(arena, target);
    return arena_format(arena, "%s://%s", scheme->name, host_format(arena, &target->host));
}
