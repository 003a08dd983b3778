/* Lays out Markdown or plain text. Spaces, breaks, bullets and marks wait until text follows, so
 * empty elements leave nothing behind. */
#pragma once

#include "files/scan.h"

enum gap { GAP_NONE, GAP_SPACE, GAP_LINE, GAP_PARAGRAPH };

/* What a gap of a line or more becomes. */
enum flow { FLOW_FREE, FLOW_HEADING, FLOW_CELL };

/* Emphasis, a link and the like. It lives on the stack of whoever opens it. */
struct mark {
    const char *opening, *closing;
    bool is_link; /* It ends with its first paragraph, so that its URL is given once. */

    struct mark *outer;
    bool is_written, is_spent;
};

enum { MAX_INDENT = 64 };

struct writer {
    struct buffer out;
    bool is_markdown;
    enum flow flow;
    size_t bookmark;
    bool awaits_bookmark;

    enum gap gap;
    int heading_level;           /* Of a heading that has no text yet. */
    bool is_mid_line, has_words; /* Since the line or the cell began. */
    struct mark *mark;
    const char *last_closing; /* Set while a closing mark ends the output. */
    /* What begins the next line, and the lines after that. */
    char bullets[MAX_INDENT], indent[MAX_INDENT];
    size_t indent_size, shared_size; /* The second is what the last line had of it. */
};

/* Of the gaps between two texts, the widest is written. */
void writer_gap(struct writer *writer, enum gap gap);
/* Sets `bookmark` to a place in the line that the next text goes to. */
void writer_bookmark(struct writer *writer);
/* As <br>: two in a row leave a blank line. */
void writer_break(struct writer *writer);
/* Prose: its white space collapses, and it is escaped. */
void writer_words(struct writer *writer, const char *text);
void writer_code(struct writer *writer, const char *text);
void writer_code_block(struct writer *writer, const char *text, const char *language);
/* Syntax, after any gap but outside the marks. What follows counts as the start of a line. */
void writer_syntax(struct writer *writer, const char *text);

void writer_begin_heading(struct writer *writer, int level);
void writer_end_heading(struct writer *writer);

void writer_open(struct writer *writer, struct mark *mark);
void writer_close(struct writer *writer);

/* Indents what follows by `bullet` on its first line, and then by spaces unless it `repeats`.
 * Returns what to give to writer_outdent. */
size_t writer_indent(struct writer *writer, const char *bullet, bool repeats);
void writer_outdent(struct writer *writer, size_t size);
