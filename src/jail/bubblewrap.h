/* Starts init under the system's bwrap, for hosts that grant namespaces to that program alone. */
#pragma once

#include "jail/jail.h"

/* Its path, or NULL. */
const char *bubblewrap_find(void);
hutch_status bubblewrap_launch(const char *program_dir, const struct view *view, int socket,
                               struct jail *jail, hutch_error *err);
