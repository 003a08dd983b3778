/* The Landlock ruleset that guests enter under the deputy. It lets them read what is granted and
 * holds nothing hidden, and write only to devices. */
#pragma once

#include <stdbool.h>

/* Replaces init.divider. */
void deputy_make_rules(void);
/* A folder with something hidden in it has a rule for each other entry, and none for newer ones.
 * The deputy opens those, but no program can be run from them. */
bool deputy_rules_are_stale(void);
