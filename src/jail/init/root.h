/* Builds the jail's root and moves into it, in these steps. Init's current directory ends up in
 * the attic. */
#pragma once

/* The part that is the same for every policy. */
void root_begin(void);
/* Adds the rules for the private folders to the supervisor's. Needs the plan. */
void root_complete_rules(int ruleset);
void root_finish(void);
/* Unmounts the host's files. No path leads to them even before this. */
void root_drop_host(void);

/* What a cell has afresh. The last two mount in `init.root`, which must be the current directory.
 */
int root_mount_tmpfs(int dir, const char *name);
int root_mount_terminals(void);
void root_mount_proc(void);
