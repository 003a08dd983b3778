/* What guests may read of the host's /proc. */
#pragma once

#include "jail/init/deputy/plea.h"

/* `path` is below /proc, and holds no link. */
bool proc_is_readable(const struct plea *plea, const char *path);
/* Whether a relative path could be one that guests may read there. */
bool proc_may_hold(const char *path);
