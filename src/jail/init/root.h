/* Builds the jail's root, and moves into it. */
#pragma once

/* The part that is the same for every policy. */
void root_begin(void);
/* Adds the plan's mounts, and the rules for the private folders to `ruleset`. */
void root_finish(int ruleset);
