/* Paths as texts. Nothing here looks at a file. */
#pragma once

#include "base/arena.h"

/* `name` under `folder`, or `name` itself if it is absolute. */
const char *path_join(struct arena *arena, const char *folder, const char *name);
/* Replaces a leading "~" with `home`, unless that is NULL. */
const char *path_expand_home(struct arena *arena, const char *home, const char *path);
/* An absolute path without ".", "..", doubled or trailing slashes. */
const char *path_tidy(struct arena *arena, const char *absolute);
const char *path_parent(struct arena *arena, const char *tidy);
const char *path_name(const char *tidy);
/* The part of `path` below `folder`: "" if they are equal, NULL if it is not inside. */
const char *path_below(const char *folder, const char *path);
/* Orders paths so that a folder comes right before all that is inside it. */
int path_compare(const char *a, const char *b);
/* The parts of a list such as PATH. Empty ones are left out. */
text_list path_split_list(struct arena *arena, const char *list);
const char *path_join_list(struct arena *arena, const text_list *parts);

/* Whether an absolute path is more than "/". The empty text of a failed arena is not. */
static inline bool path_has_name(const char *path) {
    return *path && path[1];
}
