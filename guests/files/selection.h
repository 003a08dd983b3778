/* The files that a caller's globs pick. Does no I/O. */
#pragma once

#include "base/arena.h"
#include "location.h"
#include "wildcard.h"

/* With no patterns it picks every file. */
struct selection {
    LIST(struct wildcard) wanted, unwanted;
};

/* Adds a glob, with its {a,b} choices and a leading ! for what to leave out. It is relative to the
 * searched folder, and may start with the shown or absolute path of `folder`, unless that is NULL.
 */
void selection_add(struct selection *selection, const char *glob, const struct location *folder);
/* Whether it picks this file, or might pick something in this folder. */
bool selection_admits(const struct selection *selection, struct trail path, bool is_folder);
