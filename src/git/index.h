/* Reads git's index. */
#pragma once

#include "base/buffer.h"

/* Adds the paths of the gitlinks, whose repositories `git status` enters. Returns false if git
 * might find others: the index is split, sparse, malformed or not for SHA-1, or has a table of
 * offsets. */
bool git_index_read_links(struct arena *arena, int file, text_list *links);
/* Adds the path of each entry, as far as the index can be read. */
void git_index_read_paths(struct arena *arena, int file, text_list *paths);
/* Reads only as far as the first entry that is not the same in both. Returns whether there is one.
 */
bool git_indexes_differ(int first_file, int second_file);
/* Appends what each entry stages, without what git caches about the work tree's files. Returns
 * false if the index is split, sparse, malformed or not for SHA-1. */
bool git_index_put_entries(int file, struct buffer *into);
