/* Adds guards for the worktrees and submodules that the host makes while a sandbox is open. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Looks in the folder of a GUARD_GIT_DIRS guard. Returns false if a folder there is no repository
 * yet. */
bool git_adopt(size_t guard);
