/* Kills a process's own children. Their ids cannot be reused before it reaps them, so no stranger
 * is ever hit. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Kills each living child, and its process group, unless `spare` (if given) says otherwise.
 * Returns how many were living. Reaps none. */
size_t children_kill(bool (*spare)(pid_t child));
