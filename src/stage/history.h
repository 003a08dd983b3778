/* Sums up the changes in a .git folder as commits, refs and settings. */
#pragma once

#include "stage/changes.h"

/* `changes` are `count` changes, all within the one repository at `git_dir`. The summary lives in
 * `arena`. */
hutch_repository_changes history_sum_up(const struct store *store, struct arena *arena,
                                        const char *git_dir, const struct change *changes,
                                        size_t count);
