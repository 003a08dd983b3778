/* One pattern of allowed_outbound_hosts: scheme://host[:port]. */
#pragma once

#include "policy/target.h"

enum host_match { MATCH_ANY, MATCH_BELOW, MATCH_NAME, MATCH_RANGE };

struct host_rule {
    const char *text;
    unsigned protocols;
    enum host_match match;
    struct host host; /* For MATCH_BELOW and MATCH_NAME. */
    struct address_range range;
    uint16_t first_port, last_port;
    bool has_port; /* It was written, and is not the scheme's default. */
};

typedef LIST(struct host_rule) host_rule_list;

/* These two borrow `text`, and return what is wrong with it, or NULL. The second takes only
 * host[:port], and leaves the ports as they are if there is none. */
const char *host_rule_parse(struct arena *arena, const char *text, struct host_rule *out);
const char *host_rule_parse_place(struct arena *arena, const char *text, struct host_rule *out);

bool host_rule_has_place(const struct host_rule *rule, const struct host *host, uint16_t port);
bool host_rule_matches(const struct host_rule *rule, const struct target *target);
/* Whether it stands for hosts that its author cannot have known. */
bool host_rule_is_wildcard(const struct host_rule *rule);
bool host_rule_names_loopback(const struct host_rule *rule);

/* From texts that have been checked. */
host_rule_list host_rules_parse(struct arena *arena, const text_list *texts);
/* The first rule that matches, or NULL. */
const struct host_rule *host_rules_find(const host_rule_list *rules, const struct target *target);
