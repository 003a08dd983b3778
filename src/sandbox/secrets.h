/* Reads the secrets' values from the caller's environment. */
#pragma once

#include "policy/policy.h"

/* Adds a value for each of the policy's secrets to `values`, and its placeholder to `env`, which
 * holds the policy's variables. */
hutch_status secrets_read(struct arena *arena, const hutch_policy *policy, text_list *values,
                          text_list *env, hutch_error *err);
