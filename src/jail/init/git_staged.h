/* Disarms the repositories that the host's `git status` enters: those in the index of a guarded
 * one, and in theirs. That is quicker than a walk. */
#pragma once

#include "jail/init/guards.h"

enum git_staged {
    GIT_STAGED_GUARDED, /* Mounts keep all of them safe, if there are any. */
    GIT_STAGED_DISARMED,
    GIT_STAGED_UNKNOWN, /* Git might enter others. */
};

enum git_staged git_staged_disarm(guard_note_fn *note);
/* Whether the index of a guarded repository has changed in the latest calls. */
bool git_staged_has_changed(void);
