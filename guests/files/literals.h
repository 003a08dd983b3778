/* Finds texts of which every match of a regular expression must hold one. Does no I/O. */
#pragma once

#include "scan.h"

enum { MAX_LITERALS = 16 };

struct literals {
    struct span texts[MAX_LITERALS];
    size_t count; /* Zero if none are known. */
};

struct pattern_facts {
    struct literals required;
    bool ignores_case; /* Somewhere in it. The literals are then ASCII. */
    bool needs_newline;
};

/* `pattern` is one that PCRE2 has accepted. */
struct pattern_facts literals_of(const char *pattern, bool ignores_case);
