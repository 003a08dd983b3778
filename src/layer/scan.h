/* Lists the paths that a stage's layer holds or hides. The rest of the work dir is never read. */
#pragma once

#include "layer/store.h"
#include "layer/tree.h"

#define NO_ENTRY SIZE_MAX

/* The parts of a stat that tell whether a file was touched. */
struct stamp {
    uint64_t mode; /* Zero if there is nothing. */
    uint64_t inode, size, modified, changed;
};

struct entry {
    const char *path;
    size_t parent, end;   /* Indexes: of its folder, and past all that is inside it. */
    struct stamp host;    /* What the work dir has. */
    struct stamp staged;  /* What guests see. */
    bool in_layer;        /* If not, it is gone with a folder above it. */
    bool covers;          /* Guests see none of the host's files inside it. */
    bool has_other_names; /* In the layer. */
};

/* A folder comes right before all that is inside it. */
typedef LIST(struct entry) entry_list;

/* The list lives in the store's arena. */
hutch_status scan_layer(struct store *store, entry_list *out, hutch_error *err);
/* Whether guests see something other there than the host has. */
hutch_status entry_differs(const struct store *store, const struct entry *entry, bool *differs,
                           hutch_error *err);
/* Whether the host's files at that path are out of the guests' sight, by a folder above it. */
bool entry_is_covered(const entry_list *entries, const struct entry *entry);
/* Whether that path of the layer is a folder that hides the host's. */
bool layer_is_opaque(const struct store *store, const char *path);
/* Whether that path of the layer began as a copy of one of the host's, at whichever path. */
bool layer_is_copy(const struct store *store, const char *path);
bool layer_set_opaque(const struct store *store, const char *path, bool is_opaque);
struct stamp stamp_of(const struct stat *info);
void sort_paths(text_list *paths);
/* Searches items that start with a path and are in the order of entries. NULL if none has it. */
void *find_by_path(const void *items, size_t count, size_t item_size, const char *path);
#define FIND_BY_PATH(list, path)                                                                   \
    ((typeof((list).at))find_by_path((const void *)(list).at, (list).count, sizeof *(list).at,     \
                                     path))
