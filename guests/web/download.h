/* One GET through the gate. */
#pragma once

#include "files/scan.h"

enum { MAX_BODY_MIB = 16 };

enum body_end { BODY_WHOLE, BODY_TOO_LARGE, BODY_TOO_SLOW, BODY_BROKEN };

struct download {
    unsigned status;
    const char *url;          /* After redirects. */
    const char *content_type; /* As sent, or empty. */
    const char *media_type;   /* In lower case, without parameters. */
    struct buffer body;
    enum body_end end;

    int fd;
    double deadline;
};

/* Waits for the head. Ends the call if there is none. */
struct download download_begin(const char *url, size_t seconds);
/* Reads on, until the body has `size` bytes or more, or ends. */
void download_read(struct download *download, size_t size);
