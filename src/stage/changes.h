/* What a stage would change in the work dir, and which of that the user has chosen. */
#pragma once

#include "layer/bases.h"

struct change {
    const char *path;
    mode_t old_mode, new_mode; /* Zero where there is nothing. */
    bool is_conflict;
    const char *refusal; /* Why it may not be applied, and the remedy; or NULL. */
};

struct changes {
    entry_list entries;
    base_list bases;
    LIST(struct change) chosen; /* In the order of entries. */
};

/* `paths` ends with NULL; NULL or none chooses all. Everything lives in the store's arena. */
hutch_status changes_find(struct store *store, const char *const *paths, struct changes *out,
                          hutch_error *err);
/* A path of the user's, from the current directory if that is in the work dir and otherwise from
 * the work dir, as a path below the work dir. NULL if it lies outside. */
const char *changes_path_of(struct store *store, const char *given);
/* The type at that path once the chosen changes are applied; zero if there is nothing. */
mode_t changes_type_after(const struct store *store, const struct changes *changes,
                          const char *path);
/* The tree that holds what will then be at that path. */
int changes_root_after(const struct store *store, const struct changes *changes, const char *path);
/* An error that ends with as many of `items` as fit. */
hutch_status fail_with_list(hutch_error *err, const char *lead, const text_list *items);
