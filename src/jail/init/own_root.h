/* The folder on the host that holds a sandbox's private ones, where it has no root of its own. Init
 * keeps it locked, so one that is not locked was left by a sandbox that was killed. */
#pragma once

/* Makes it, and returns the descriptor that holds the lock. */
int own_root_claim(int parent, const char *name);
/* Removes all that were left. */
void own_root_sweep(int parent);
