/* Takes out of one folder's repository whatever a guest has left there that git could run. */
#pragma once

#include "jail/init/guards.h"
#include "jail/init/place.h"

/* `folder` may be a work tree, a repository or neither. With no `note`, this changes nothing, and
 * only learns what is the host's. */
void git_disarm_folder(const struct place *folder, guard_note_fn *note);
/* Where the .git in `tree` leads. */
struct place git_dir_of(struct arena *arena, const struct place *tree);
