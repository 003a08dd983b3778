/* A sandbox's hold on its stage. */
#pragma once

#include "layer/store.h"
#include "policy/view.h"

/* Makes the view's stage if need be, locks it and readies it for mounting. */
hutch_status layer_begin_session(struct store *store, const struct view *view, hutch_error *err);
/* For when no guest runs. Releases `store`, which may be NO_STORE. What fails here is made up for
 * when the stage is next used. */
void layer_end_session(struct store *store);
