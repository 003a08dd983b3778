/* The part of JSON Schema that tools' inputs need. Both functions return a problem, or NULL. */
#pragma once

#include "tools/json.h"

/* A schema with a rule that would go unchecked is refused. */
const char *schema_review(struct arena *arena, yyjson_val *schema);
const char *schema_check(struct arena *arena, yyjson_val *schema, yyjson_val *value);
