/* Turns a body into UTF-8. */
#pragma once

#include "files/scan.h"

struct decoded {
    struct span text;
    const char *unknown_label; /* A charset that was declared and is not known; or NULL. */
    bool is_cut;               /* The budget ran out. */
};

/* As browsers do, believes a byte-order mark, then the header, then the document. */
struct decoded charset_decode(struct span body, const char *content_type, bool is_html);
