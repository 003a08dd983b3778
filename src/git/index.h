/* Finds the gitlinks in git's index: the folders whose repositories `git status` enters. */
#pragma once

#include "base/arena.h"

/* Adds their paths to `links`. Returns false if git might find others: the index is split, sparse,
 * malformed or not for SHA-1, or has a table of offsets. */
bool git_index_read_links(struct arena *arena, int file, text_list *links);
