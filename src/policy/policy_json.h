/* Reads a policy from JSON. */
#pragma once

#include <yyjson.h>

#include "hutch.h"

enum { POLICY_MAX_SIZE = 1 << 20 };

/* `source` names the text in errors. The policy is unchanged if this fails. */
hutch_status policy_load_json(hutch_policy *policy, const char *source, const char *json,
                              size_t size, hutch_error *err);
/* Applies the member at `key`, whose numbers were read raw. `seen` starts at zero for an object. */
hutch_status policy_load_member(hutch_policy *policy, yyjson_val *key, uint64_t *seen,
                                hutch_error *err);
