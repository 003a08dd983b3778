/* Matches paths against patterns as git's ignore files write them. Does no I/O. */
#pragma once

#include "scan.h"

/* A path as its names, each of which is followed by a NUL. */
struct trail {
    const struct span *names;
    size_t count;
};

struct wildcard {
    struct segment *segments;
    size_t count;
    bool is_anchored; /* Otherwise its one segment is for the last name, at any depth. */
};

/* `pattern` has no trailing slash. Any other slash anchors it. With `may_be_literal`, a
 * segment such as [id] also matches the name that it spells. */
struct wildcard wildcard_compile(struct span pattern, bool may_be_literal);
bool wildcard_matches(const struct wildcard *wildcard, struct trail path);
bool wildcard_may_match_below(const struct wildcard *wildcard, struct trail folder);
/* The byte that every match ends with, or 0. */
unsigned char wildcard_last_byte(const struct wildcard *wildcard);
