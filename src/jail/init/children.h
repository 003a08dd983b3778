/* Kills a process's own children. Their ids cannot be reused before it reaps them, so no stranger
 * is ever hit. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/arena.h"

typedef LIST(pid_t) pid_list;

/* Adds the children of all its threads, dead ones too. */
bool children_find(pid_t parent, struct arena *arena, pid_list *into);
/* The same, for a parent that must be there. */
void children_list(pid_t parent, struct arena *arena, pid_list *into);
bool children_is_alive(pid_t child);

/* Kills each living child, and its process group, unless `spare` (if given) says otherwise.
 * Returns how many were living. Reaps none. */
size_t children_kill(bool (*spare)(pid_t child));
