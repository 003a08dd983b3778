/* Writes one change in the format of `git diff`. */
#pragma once

#include "stage/changes.h"

/* Fills the patch, the counts of lines and `binary`. The patch points into `text`. */
hutch_status patch_write(const struct store *store, struct buffer *text, hutch_change *change,
                         hutch_error *err);
