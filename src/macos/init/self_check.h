/* Shows, before any guest runs, that a profile of Hutch's bites on this Mac. */
#pragma once

#include <stdbool.h>

/* Works in the sandbox's own root. Ends the jail unless all is as it should be. */
void self_check(int own_root);
/* For a process that has entered a profile: whether it can read a file that none grants. */
bool self_check_finds_leak(void);
