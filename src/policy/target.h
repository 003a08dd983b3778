/* Where a guest wants to go. Rules, messages and connections all use this one reading of it. */
#pragma once

#include "policy/address.h"

enum { MAX_NAME_LENGTH = 253 };

/* What is spoken on a connection. */
enum protocol {
    PROTOCOL_HTTP = 1,
    PROTOCOL_TLS = 2,
    PROTOCOL_OTHER = 4,
    PROTOCOL_TCP = PROTOCOL_HTTP | PROTOCOL_TLS | PROTOCOL_OTHER,
    PROTOCOL_UDP = 8,
};

struct host {
    char name[MAX_NAME_LENGTH + 1]; /* In lower case, with no final dot; empty for an address. */
    struct address address;
};

struct target {
    unsigned protocols; /* PROTOCOL_TCP until a new connection's first bytes tell. */
    struct host host;
    uint16_t port;
};

/* Takes a name, or an address in any form that resolvers take. Returns what is wrong, or NULL. */
const char *host_parse(const char *text, size_t length, struct host *out);
/* `localhost` and the names under it. */
bool host_has_loopback_name(const struct host *host);
bool host_is_loopback(const struct host *host);
/* As in a URL, with IPv6 in brackets. */
const char *host_format(struct arena *arena, const struct host *host);

bool port_parse(const char *text, size_t length, uint16_t *out);
/* `*default_port` is zero if the scheme has none. */
unsigned scheme_protocols(const char *scheme, size_t length, uint16_t *default_port);

bool target_equal(const struct target *a, const struct target *b);
/* As scheme://host:port. */
const char *target_format(struct arena *arena, const struct target *target);
/* The shortest pattern that allows it. */
const char *target_pattern(struct arena *arena, const struct target *target);
