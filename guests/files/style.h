/* A text file as it was saved, and the same text as a model sees it. */
#pragma once

#include "encoding.h"
#include "location.h"

struct styled_file {
    enum encoding encoding;
    bool is_binary;
    bool prefers_crlf; /* Most of its lines end so. */
    struct span bytes; /* After the mark. */
    struct span text;  /* UTF-8, with LF for CRLF. */
};

/* Returns 0 or an errno. */
int style_load(const struct location *location, struct styled_file *file);
/* UTF-8 `text` with LF for CRLF. */
struct span style_fold(struct span text);
/* Appends `text` with its LFs as CRLFs or not. Returns a character that does not fit, or 0. */
uint32_t style_put(enum encoding encoding, bool crlf, struct span text, struct buffer *into);
/* A buffer that holds the encoding's mark. */
struct buffer style_begin(enum encoding encoding);
/* Replaces the file at once and whole. Returns 0 or an errno. */
int style_save(const struct location *location, const struct buffer *bytes);
