/* Hidden files that the host has moved, as an editor does for its backup. A mask moves with its
 * file, so this is for jails without mounts, and for a stage, whose masks lie on the overlay. */
#pragma once

#include "base/arena.h"

/* Takes a descriptor of a file that has lost its hidden name, or may have. */
void moved_keep_hidden(int file);
/* Adds the paths that they have now. */
void moved_list(struct arena *arena, text_list *into);
/* In a stage, gives each a guard at that path. Returns whether any needed one. */
bool moved_hide_again(void);
