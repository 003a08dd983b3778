/* Adds rules to a Landlock ruleset, or ends the jail. What does not exist gets no rule. */
#pragma once

#include "jail/landlock.h"

void ruleset_allow(int ruleset, int fd, mode_t type, enum landlock_access access);
/* Follows no link. */
void ruleset_allow_path(int ruleset, const char *path, mode_t type, enum landlock_access access);
/* Those that every guest may read and write. */
void ruleset_allow_devices(int ruleset);
