/* Changes a stage's layer from outside, while no sandbox has it. */
#pragma once

#include "stage/journal.h"

/* Drops what no longer differs from the work dir, so that the host's later changes show through.
 * The paths of `journal`, which may be NULL, get what the host has now as their base. */
hutch_status upkeep_tidy(struct store *store, const struct journal *journal, hutch_error *err);
/* Stages a journal's changes again, where guests have not staged later ones. */
hutch_status upkeep_restage(struct store *store, const struct journal *journal, hutch_error *err);
/* Makes guests see the host's files at these paths, which end with NULL. */
hutch_status upkeep_discard(struct store *store, const char *const *paths, hutch_error *err);
