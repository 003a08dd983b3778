/* The files that a caller's globs pick. Does no I/O. */
#pragma once

#include "base/arena.h"
#include "wildcard.h"

/* With no patterns it picks every file. */
struct selection {
    LIST(struct wildcard) wanted, unwanted;
};

/* Adds a glob, with its {a,b} choices and a leading ! for what to leave out. It is relative to the
 * searched folder, or to the work dir if it starts with `folder`, that folder's shown path. */
void selection_add(struct selection *selection, const char *glob, const char *folder);
/* Whether it picks this file, or might pick something in this folder. */
bool selection_admits(const struct selection *selection, struct trail path, bool is_folder);
