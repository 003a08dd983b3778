/* Walks the host's folders that guests can write, a step at a time, and disarms each repository.
 * The work dir comes first. */
#pragma once

#include <stddef.h>

#include "jail/init/guards.h"

/* Gives up any walk that has begun. */
void git_walk_restart(void);
/* Goes on for about `budget` folder entries, and returns how many it took. With no `note`, it only
 * learns what is the host's. */
size_t git_walk_advance(size_t budget, guard_note_fn *note);
bool git_walk_is_running(void);
/* Whether part of the work dir, other than its own .git, is still to come. */
bool git_walk_is_in_work_dir(void);
/* Learns of the repositories right under the work dir, which a guest is likeliest to work in. */
void git_walk_learn_nearest(void);
