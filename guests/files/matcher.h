/* The call's regular expression, with a bound on the work that one search may take. */
#pragma once

#include "scan.h"

enum match_outcome { MATCH_NONE, MATCH_FOUND, MATCH_TOO_COSTLY };

/* Also prepares the prefilter. The call ends if the pattern is not valid. */
void matcher_prepare(const char *pattern, bool ignores_case, bool is_multiline);
/* Whether every place that the prefilter finds is a match. */
bool matcher_is_plain(void);
/* The first match at or after `from` in `text`, which is valid UTF-8. */
enum match_outcome matcher_find(struct span text, const char *from, struct span *match);
