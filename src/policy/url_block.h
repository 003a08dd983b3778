/* One pattern of block_urls: [scheme://]host[:port][/path]. It errs on the side of blocking: the
 * scheme does not matter, no port means any, and a path is read in each way that servers do. */
#pragma once

#include "policy/host_rule.h"

struct url_block {
    struct host_rule place;
    const char *path; /* A pattern for fnmatch; empty for the whole host. */
};

/* Borrows `text`. Returns what is wrong with it, or NULL. */
const char *url_block_parse(struct arena *arena, const char *text, struct url_block *out);
bool url_block_has_host(const struct url_block *block, const struct target *target);
/* `path` is as a request gives it, without its query. */
bool url_block_has_path(const struct url_block *block, const char *path);
