/* Where a sandbox keeps its own folders, if it has no root of its own. */
#pragma once

#include "base/arena.h"
#include "hutch.h"

/* The folders that all users share, the best first. Ends with NULL. */
extern const char *const own_root_places[];

/* The caller's folder in one of them. */
const char *own_root_parent(struct arena *arena, const char *place);
/* Gives a fresh name, with no link in it. Init makes the folder, and removes it. */
hutch_status own_root_choose(struct arena *arena, const char **out, hutch_error *err);
