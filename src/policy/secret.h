/* One entry of `secrets`: NAME@PATTERN. The value is not here. */
#pragma once

#include "policy/host_rule.h"

struct secret_rule {
    const char *name;
    struct host_rule toward;
};

/* Borrows `text`. Returns what is wrong with it, or NULL. */
const char *secret_rule_parse(struct arena *arena, const char *text, struct secret_rule *out);
/* What guests get for it. It is the same in every sandbox, so a login that a home keeps stays good.
 */
const char *secret_placeholder(struct arena *arena, const char *name);
