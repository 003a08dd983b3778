/* The verdict on a target: it must pass allowed_outbound_hosts, and miss block_networks and
 * block_urls. Does no I/O. */
#pragma once

#include "hutch.h"
#include "policy/secret.h"
#include "policy/url_block.h"

/* As a policy gives them. */
struct network_settings {
    text_list allowed_hosts, blocked_networks, blocked_urls, secrets;
};

struct network_block {
    const char *text;
    bool is_private;
    struct address_range range;
};

struct network_rules {
    host_rule_list allowed;
    LIST(struct network_block) networks;
    LIST(struct url_block) urls;
    LIST(struct secret_rule) secrets;
};

/* What is known of a target so far. */
struct network_query {
    struct target target;
    const struct address *address; /* What a name resolved to, or NULL. */
    const address_list *own;       /* This machine's addresses, or NULL. */
    const char *path;              /* Of an HTTP request; NULL where no path can be seen. */
};

struct network_verdict {
    unsigned protocols; /* Those of the target's that may be spoken; none if it is refused. */
    bool needs_address; /* Some addresses would be refused. */
    const char *reason;
    const char *remedy; /* A flag, or empty. */
};

struct published_port {
    uint16_t outside, inside;
};

/* These two return what is wrong with `text`, or NULL. */
const char *network_block_parse(const char *text, struct network_block *out);
const char *published_port_parse(const char *text, struct published_port *out);

/* The allowed hosts, with those of the secrets. */
text_list network_allowed_patterns(struct arena *arena, const struct network_settings *settings);
/* Copies what it needs. The settings have been checked. */
struct network_rules network_rules_parse(struct arena *arena,
                                         const struct network_settings *settings);
struct network_verdict network_judge(const struct network_rules *rules, struct arena *arena,
                                     const struct network_query *query);
/* The same by block_urls alone. */
struct network_verdict network_judge_url(const struct network_rules *rules, struct arena *arena,
                                         const struct network_query *query);
/* Whether some secret may go to that host and port. */
bool network_has_secret_for(const struct network_rules *rules, const struct target *target);
/* Whether the gate must see its requests, also inside TLS: it has a secret or a blocked URL. */
bool network_inspects(const struct network_rules *rules, const struct target *target);
bool network_inspects_some_tls(const struct network_rules *rules);
/* Names what was asked for, with no credential in it. */
hutch_denial network_denial(struct arena *arena, const struct network_query *query,
                            struct network_verdict verdict);
/* The flag that allows just this target. */
const char *network_remedy(struct arena *arena, const struct target *target);
