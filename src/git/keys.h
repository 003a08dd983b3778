/* Decides which of git's settings can make it run nothing. Does no I/O. */
#pragma once

#include "git/config.h"

bool git_entry_is_harmless(const struct git_entry *entry);
/* Whether it says how a repository is laid out. That runs nothing in a new one, but in the host's
 * it would change which files git obeys. */
bool git_entry_is_layout(const struct git_entry *entry);
/* The name of an entry that is not harmless and that `after` adds, drops, changes or moves; NULL if
 * there is none. */
const char *git_risky_change(const struct git_config *before, const struct git_config *after);

/* A config's entries, sorted so that each is found quickly. */
typedef LIST(struct git_entry) git_entry_set;

git_entry_set git_entry_set_of(struct arena *arena, const struct git_config *config);
bool git_entry_set_has(const git_entry_set *set, const struct git_entry *wanted);
