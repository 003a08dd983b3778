/* The files and folders in a directory, in the order of their names. */
#pragma once

#include "base/arena.h"
#include "scan.h"

struct entry {
    struct span name; /* Followed by a NUL. */
    enum entry_kind { ENTRY_FILE, ENTRY_FOLDER, ENTRY_OTHER } kind;
};

struct listing {
    LIST(struct entry) entries;
    struct buffer records; /* Holds the names. */
};

/* Replaces what `listing` held, and reuses its memory. Returns 0 or an errno. */
int listing_read(struct listing *listing, int dir);
