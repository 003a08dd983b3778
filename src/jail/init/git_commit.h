/* Saves a guarded git config for a guest, if it changes only settings that can run nothing. */
#pragma once

#include "jail/init/calls.h"
#include "jail/init/place.h"

/* Does what renaming NAME.lock to NAME would. Returns an errno, or zero. */
int git_commit_config(struct runner *runner, pid_t guest, const struct place *git_dir,
                      const char *name);
