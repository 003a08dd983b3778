/* Hidden files that the host has moved, as an editor does for its backup. They stay hidden, as they
 * would under a mount. */
#pragma once

#include "base/arena.h"

/* Takes a descriptor of a file that has lost its hidden name. */
void moved_keep_hidden(int file);
/* Adds the paths that they have now. */
void moved_list(struct arena *arena, text_list *into);
