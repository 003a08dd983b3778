/* Turns an HTML page into Markdown or plain text. */
#pragma once

#include "files/scan.h"

struct converted {
    struct span text;
    const char *title;    /* Or NULL. */
    const char *fragment; /* Where in the text the part of that name begins; or NULL. */
    bool is_cut;          /* The page is too complex to convert whole. */
};

/* `fragment` may be NULL. */
struct converted convert_html(struct span utf8, const char *url, const char *fragment,
                              bool to_markdown);
