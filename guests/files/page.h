/* The part of a search's results that fits in one reply. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Reads the parameters offset and head_limit. */
void page_begin(size_t default_limit);
/* Counts a result, and returns whether to show it. */
bool page_admit(void);
/* Whether a result was turned away for lack of room. */
bool page_has_overflowed(void);
/* Says that nothing was found, or how to get the rest. `saw_all`: every result was counted. */
void page_end(const char *if_none, bool saw_all);
