#include "writer.h"

#include <ctype.h>

#include "node.h"

#define NO_BREAK_SPACE "\u00a0"

static void put_byte(struct writer *writer, char byte) {
    struct buffer *out = &writer->out;
    if (out->length + 1 < out->capacity || buffer_reserve(out, 1))
        out->data[out->length++] = byte;
    writer->last_closing = NULL;
}

static void put(struct writer *writer, const char *text) {
    while (*text)
        put_byte(writer, *text++);
}

static void put_run(struct writer *writer, char byte, size_t count) {
    while (count--)
        put_byte(writer, byte);
}

static void close_mark(struct writer *writer, struct mark *mark) {
    if (!mark->is_written)
        return;
    put(writer, mark->closing);
    writer->last_closing = mark->closing;
    mark->is_written = false;
    mark->is_spent = mark->is_link;
}

static void close_marks(struct writer *writer) {
    for (struct mark *mark = writer->mark; mark; mark = mark->outer)
        close_mark(writer, mark);
}

/* Markdown would misread "**a****b**", so the two become one. */
static void put_opening(struct writer *writer, const char *opening) {
    if (writer->last_closing && strcmp(writer->last_closing, opening) == 0 && !writer->out.failed)
        writer->out.length -= strlen(opening);
    else
        put(writer, opening);
    writer->last_closing = NULL;
}

static void open_marks(struct writer *writer, struct mark *mark) {
    if (!mark || mark->is_written)
        return;
    open_marks(writer, mark->outer);
    if ((mark->is_written = !mark->is_spent))
        put_opening(writer, mark->opening);
}

static void trim_line(struct writer *writer) {
    while (writer->out.length && writer->out.data[writer->out.length - 1] == ' ')
        writer->out.length--;
}

static void end_line(struct writer *writer, bool adds_blank) {
    close_marks(writer);
    put_byte(writer, '\n');
    if (adds_blank) {
        buffer_put(&writer->out, writer->indent, writer->shared_size);
        trim_line(writer);
        put_byte(writer, '\n');
    }
    writer->is_mid_line = writer->has_words = false;
}

static void settle_gap(struct writer *writer) {
    enum gap gap = writer->gap;
    writer->gap = GAP_NONE;
    if (gap >= GAP_LINE && writer->is_mid_line &&
        (writer->flow == FLOW_FREE || writer->heading_level))
        end_line(writer, gap == GAP_PARAGRAPH);
    else if (gap && writer->has_words)
        put(writer,
            gap > GAP_SPACE && writer->flow == FLOW_CELL && writer->is_markdown ? "<br>" : " ");
    if (writer->is_mid_line)
        return;
    for (size_t i = 0; i < writer->indent_size; i++) {
        put_byte(writer, writer->bullets[i]);
        writer->bullets[i] = writer->indent[i];
    }
    writer->shared_size = writer->indent_size;
    writer->is_mid_line = true;
    if (writer->heading_level && writer->is_markdown) {
        put_run(writer, '#', (size_t)writer->heading_level);
        put_byte(writer, ' ');
    }
    writer->heading_level = 0;
}

static void begin_text(struct writer *writer) {
    settle_gap(writer);
    if (writer->awaits_bookmark)
        writer->bookmark = writer->out.length;
    writer->awaits_bookmark = false;
}

void writer_gap(struct writer *writer, enum gap gap) {
    /* A paragraph at the start of a list item leaves the list as tight as it was. */
    bool awaits_bullet = gap == GAP_PARAGRAPH && writer->gap == GAP_LINE &&
                         memcmp(writer->bullets, writer->indent, writer->indent_size) != 0;
    if (gap > writer->gap && !awaits_bullet)
        writer->gap = gap;
}

void writer_bookmark(struct writer *writer) {
    writer->bookmark = writer->out.length;
    writer->awaits_bookmark = !writer->is_mid_line || writer->gap >= GAP_LINE;
}

void writer_break(struct writer *writer) {
    writer_gap(writer, writer->gap >= GAP_LINE ? GAP_PARAGRAPH : GAP_LINE);
}

void writer_syntax(struct writer *writer, const char *text) {
    close_marks(writer);
    begin_text(writer);
    put(writer, text);
    writer->has_words = false;
}

static size_t space_size(const char *at) {
    if ((unsigned char)*at <= ' ')
        return *at != '\0';
    return *at == NO_BREAK_SPACE[0] && at[1] == NO_BREAK_SPACE[1] ? 2 : 0;
}

static bool ends_word(const char *at) {
    return !*at || space_size(at);
}

/* The character that would make a heading, a quote, a list or a fence of a line; or NULL. */
static const char *block_syntax_in(const char *line) {
    const char *digits_end = line + strspn(line, "0123456789");
    if (digits_end > line)
        return (*digits_end == '.' || *digits_end == ')') && ends_word(digits_end + 1) ? digits_end
                                                                                       : NULL;
    bool is_syntax = strchr("#-+*=~", *line) && ends_word(line + strspn(line, (char[]){*line, 0}));
    return is_syntax || *line == '>' ? line : NULL;
}

/* Names such as __init__ and Vec<T> are left as they are, since a reader will copy them. */
static bool needs_escape(const struct writer *writer, const char *at, bool is_in_link) {
    switch (*at) {
    case '`':
        return true;
    case '*':
        return !ends_word(at + 1);
    case '\\':
        return !at[1] || ispunct(at[1]);
    case '[':
        return is_in_link;
    case ']':
        return is_in_link || at[1] == '(';
    case '|':
        return writer->flow == FLOW_CELL;
    default:
        return false;
    }
}

static void put_words(struct writer *writer, const char *at, const char *fence) {
    bool is_in_link = false, has_begun = false, escapes = writer->is_markdown && !fence;
    for (const struct mark *mark = writer->mark; mark; mark = mark->outer)
        is_in_link |= mark->is_link;
    while (*at) {
        if (space_size(at)) {
            writer_gap(writer, GAP_SPACE);
            at += space_size(at);
            continue;
        }
        begin_text(writer);
        bool starts_line = !writer->has_words && writer->flow == FLOW_FREE && !writer->mark;
        const char *syntax = escapes && starts_line ? block_syntax_in(at) : NULL;
        open_marks(writer, writer->mark);
        writer->has_words = true;
        if (fence && !has_begun)
            put_opening(writer, fence);
        has_begun = true;
        for (; !ends_word(at); at++) {
            if (escapes ? at == syntax || needs_escape(writer, at, is_in_link)
                        : fence && *at == '|' && writer->flow == FLOW_CELL)
                put_byte(writer, '\\');
            put_byte(writer, *at);
        }
    }
}

void writer_words(struct writer *writer, const char *text) {
    put_words(writer, text, NULL);
}

static size_t longest_backticks(const char *text) {
    size_t longest = 0;
    for (size_t run; (text = strchr(text, '`')); text += run)
        longest = MAX(longest, run = strspn(text, "`"));
    return longest;
}

void writer_code(struct writer *writer, const char *text) {
    static const char openings[] = "```````` ";
    size_t count = longest_backticks(text) + 1, most = strlen(openings) - 1;
    bool is_empty = true;
    for (const char *at = text; is_empty && *at; at += space_size(at))
        is_empty = space_size(at);
    if (!writer->is_markdown || is_empty || count > most) {
        writer_words(writer, text);
        return;
    }
    put_words(writer, text, count == 1 ? "`" : openings + most - count);
    if (count > 1)
        put_byte(writer, ' ');
    put_run(writer, '`', count);
    writer->last_closing = count == 1 ? "`" : NULL;
}

static void put_fence(struct writer *writer, size_t size, const char *language) {
    if (!writer->is_markdown)
        return;
    writer_syntax(writer, "");
    put_run(writer, '`', size);
    put(writer, language);
    writer->gap = GAP_LINE;
}

void writer_code_block(struct writer *writer, const char *text, const char *language) {
    const char *at = text + strspn(text, HTML_SPACE), *end = at + strlen(at);
    if (writer->flow != FLOW_FREE || at == end) {
        writer_code(writer, text);
        return;
    }
    at = scan_line_start(text, at);
    while (strchr(HTML_SPACE, end[-1]))
        end--;
    size_t fence = MAX(longest_backticks(text) + 1, 3);
    writer_gap(writer, GAP_PARAGRAPH);
    put_fence(writer, fence, language);
    for (; at < end; at++) {
        writer_syntax(writer, "");
        if (*at == '\n')
            trim_line(writer);
        for (; at < end && *at != '\n'; at++) {
            bool is_no_break = space_size(at) == 2;
            put_byte(writer, is_no_break ? ' ' : *at);
            at += is_no_break;
        }
        writer->gap = GAP_LINE;
    }
    put_fence(writer, fence, "");
    writer_gap(writer, GAP_PARAGRAPH);
}

void writer_begin_heading(struct writer *writer, int level) {
    writer_gap(writer, GAP_PARAGRAPH);
    writer->flow = FLOW_HEADING;
    writer->heading_level = level;
}

void writer_end_heading(struct writer *writer) {
    writer->flow = FLOW_FREE;
    writer->heading_level = 0;
    writer_gap(writer, GAP_PARAGRAPH);
}

void writer_open(struct writer *writer, struct mark *mark) {
    for (const struct mark *outer = writer->mark; outer; outer = outer->outer)
        mark->is_spent |= strcmp(outer->opening, mark->opening) == 0;
    mark->outer = writer->mark;
    writer->mark = mark;
}

void writer_close(struct writer *writer) {
    close_mark(writer, writer->mark);
    writer->mark = writer->mark->outer;
}

size_t writer_indent(struct writer *writer, const char *bullet, bool repeats) {
    size_t before = writer->indent_size;
    if (before + strlen(bullet) > MAX_INDENT)
        return before;
    for (; *bullet; bullet++) {
        writer->bullets[writer->indent_size] = *bullet;
        writer->indent[writer->indent_size++] = repeats ? *bullet : ' ';
    }
    return before;
}

void writer_outdent(struct writer *writer, size_t size) {
    writer->indent_size = size;
    writer->shared_size = MIN(writer->shared_size, size);
}
