/* The part of a search's results that fits in one reply. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Reads the parameters offset and head_limit. */
void page_begin(size_t default_limit);
/* Counts a result, and returns whether to show it. */
bool page_admit(void);
/* Follows each result that was shown. One that does not fit is left to the next page, and this
 * returns false; the first is cut instead, or no page could get past it. */
bool page_keep(void);
/* Whether the context from `start` on fits. If not, it is taken back and the page is full. */
bool page_keep_context(size_t start);
/* Whether a result was turned away for lack of room. */
bool page_has_overflowed(void);
/* Says that nothing was found, or how to get the rest. `saw_all`: every result was counted. */
void page_end(const char *if_none, bool saw_all);
