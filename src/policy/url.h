/* Reads a URL into the target and the path that are both judged and sent. */
#pragma once

#include "policy/target.h"

enum { MAX_URL_LENGTH = 64 << 10 };

struct url {
    struct target target;
    const char *path;  /* Starts with "/". */
    const char *query; /* With its "?", or empty. */
    const char *user;  /* USER[:PASSWORD] as it was written, or NULL. */
};

/* Returns what is wrong with it, or NULL. */
const char *url_parse(struct arena *arena, const char *text, struct url *out);
/* HOST[:PORT], as in a Host header. */
const char *url_parse_authority(struct arena *arena, const char *text, struct host *out);
/* Without the user, and without the query, which may hold a credential too. */
const char *url_format(struct arena *arena, const struct url *url);
/* Undoes percent escapes. A NUL becomes a slash, so that it hides nothing behind it. */
char *url_unescape(struct arena *arena, const char *text, size_t length);
