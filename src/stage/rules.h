/* Holds a stage's changes to the rules that bind a guest in the work dir itself. The jail's guards
 * have done most of that, but nothing in the layer is taken on trust. */
#pragma once

#include "stage/changes.h"

/* Sets the refusal of each chosen change that needs one. `policy` may be NULL. */
hutch_status stage_judge(struct store *store, const hutch_policy *policy, struct changes *changes,
                         hutch_error *err);
