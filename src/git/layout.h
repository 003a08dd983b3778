/* What git makes of the names and pointers in a repository. Does no I/O. */
#pragma once

#include "git/config.h"

#define GIT_DIR_PREFIX "gitdir: "

bool git_is_hook_name(const char *name);
/* The path after `prefix` in a file such as .git. NULL if git would follow it nowhere. */
const char *git_pointer_parse(struct arena *arena, const char *text, size_t size,
                              const char *prefix);
/* Where a path that is written in a file of the absolute folder `from` leads, if no link is on the
 * way. NULL if that cannot be worked out on the text. */
const char *git_path_follow(struct arena *arena, const char *from, const char *path);
/* If the setting has `git status` run a hook from whichever work tree it is in, that hook's path
 * there; otherwise NULL. */
const char *git_status_hook_of(struct arena *arena, const struct git_entry *entry);
/* What follows the first ".git" in a relative path; NULL if it has no such part. */
const char *git_path_within_repository(const char *path);
