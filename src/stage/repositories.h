/* Finds what the host's git could run from a repository once a stage's changes are applied. */
#pragma once

#include "git/config.h"
#include "stage/changes.h"

struct objection {
    const char *subject; /* The path that the user can name to allow it; NULL for no objection. */
    const char *reason;  /* Follows the subject in a sentence. */
};

typedef LIST(struct objection) objection_list;

/* Empty if the file is missing, and malformed if it cannot be read. */
struct git_config repository_config(struct arena *arena, int root, const char *path);
/* `key` is empty for a malformed file. */
struct objection objection_to_setting(struct arena *arena, const char *path, const char *key);
objection_list repository_objections(struct store *store, const struct changes *changes,
                                     const struct change *change);
