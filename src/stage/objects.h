/* Finds the git objects that an undo must leave, because the user may have built on them. */
#pragma once

#include "stage/journal.h"

/* What is known of the repository that was last asked about. Starts zeroed. */
struct object_keeper {
    const char *objects;
    bool has_moved_on;
};

/* Whether the step brought an object, and git has written in its repository since: a branch, a tag
 * or a push may then need that object. `conflicts` are the paths that the user has changed. */
bool object_is_kept(struct object_keeper *keeper, struct store *store,
                    const struct journal *journal, const struct step *step,
                    const text_list *conflicts);
