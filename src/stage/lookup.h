/* Finds the stage that a request means. */
#pragma once

#include "layer/store.h"

/* Close `store` also after a failure. */
hutch_status stage_look_up(const hutch_stage_request *request, struct store *store,
                           hutch_error *err);
