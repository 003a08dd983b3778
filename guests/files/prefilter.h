/* Skips quickly to the places where a pattern may match. */
#pragma once

#include "literals.h"

void prefilter_prepare(const struct pattern_facts *facts);
/* Must come before a search of other text. */
void prefilter_restart(void);
/* The next required literal, or `end`; `at` itself if none is known. `at` must not go back. */
const char *prefilter_next(const char *at, const char *end);
