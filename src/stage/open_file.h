/* Opens the file that guests of a stage would find at one of the host's paths. */
#pragma once

#include "layer/store.h"

/* With no `store`, that is the host's file. */
hutch_status stage_open_file(struct store *store, const char *path, int *fd, hutch_error *err);
