/* Visits the files under a folder, in the order of their paths, as glob and grep both see them. */
#pragma once

#include "location.h"
#include "selection.h"

struct walk_file {
    int dir;
    const char *name; /* Relative to `dir`. */
    struct span shown;
};

struct walk {
    /* A file must be picked by both. */
    struct selection by_glob, by_type;
    /* Returns whether to go on. */
    bool (*visit)(const struct walk_file *file);
};

/* Reads the parameter include_ignored. `root` is a folder; the call ends if it cannot be listed. */
void walk_run(const struct walk *walk, const struct location *root);
enum skip_reason { SKIPPED_UNREADABLE, SKIPPED_BINARY, SKIP_REASONS };
void walk_count_skipped(enum skip_reason reason, struct span shown);
/* Says in the reply what was skipped. */
void walk_note_skipped(void);
