/* Parses HTML5 with gumbo, in bounded time, memory and depth. */
#pragma once

#include <gumbo.h>

#include "files/scan.h"

struct html {
    const GumboNode *root;
    bool is_cut; /* It holds only the start of the text. */
};

struct html html_parse(struct span utf8);
