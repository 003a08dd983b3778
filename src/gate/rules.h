/* The sandbox's network rules, which any thread may ask and its owner may widen. */
#pragma once

#include "policy/network.h"

struct network_rules rules_start(const struct network_settings *settings);
bool rules_allow(const char *pattern);
struct network_verdict rules_judge(struct arena *arena, const struct network_query *query);
/* By block_urls alone. */
struct network_verdict rules_judge_url(struct arena *arena, const struct network_query *query);
bool rules_block_networks(void);
bool rules_block_urls(void);
bool rules_inspect_any(void);
bool rules_inspect(const struct target *target);
bool rules_have_secret_for(const struct target *target);
