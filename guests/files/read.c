/* The `read` tool: a page of a file's lines, with their numbers. */
#include "call.h"
#include "image.h"
#include "location.h"
#include "source.h"

enum {
    DEFAULT_LINES = 2000,
    LINE_CHARACTERS = 2000,
    RESUMED_LINE_CHARACTERS = 20000,
    /* Small, since every page of memory that a call touches costs it a fault. */
    CHUNK = SNIFFED_BYTES,
    SKIPPING_CHUNK = 64 << 10,
};

struct cursor {
    struct location file;
    struct source source;
    struct span rest; /* Of the source's text. */
    size_t line;      /* The number of the line that `rest` starts in. */
};

/* Returns whether anything is left. */
static bool fill(struct cursor *cursor, size_t wanted) {
    struct source *source = &cursor->source;
    while (span_size(cursor->rest) < wanted && !source->ended) {
        int error = source_slide(source, source->text.length - span_size(cursor->rest));
        if (error)
            location_fail(&cursor->file, "read", error);
        cursor->rest = span_of(&source->text);
    }
    return cursor->rest.at < cursor->rest.end;
}

static void skip_line(struct cursor *cursor) {
    while (fill(cursor, 1)) {
        cursor->rest.at = scan_lines_ahead(cursor->rest.at, cursor->rest.end, 1);
        if (cursor->rest.at[-1] == '\n')
            break;
    }
    cursor->line++;
}

enum showing { SHOW_NOTHING, SHOW_ALL, SHOW_WHAT_FITS };

/* Moves over at most `count` characters of this line. Returns how many if it has more, else 0. */
static size_t take_characters(struct cursor *cursor, size_t count, enum showing showing) {
    for (size_t taken = 0; fill(cursor, MAX_CHARACTER_BYTES); taken++) {
        struct span after = cursor->rest;
        if (encoding_take_folded(ENCODING_UTF8, &after) == '\n')
            return 0;
        if (taken == count || (taken && showing == SHOW_WHAT_FITS && !reply_fits()))
            return taken;
        if (showing != SHOW_NOTHING)
            span_put(&reply, (struct span){cursor->rest.at, after.at});
        cursor->rest = after;
    }
    return 0;
}

/* Returns whether the line was cut. */
static bool show_line(struct cursor *cursor, size_t column, size_t width, enum showing showing) {
    reply_number(cursor->line);
    reply_byte('\t');
    struct span line = {cursor->rest.at, scan_lines_ahead(cursor->rest.at, cursor->rest.end, 1)};
    size_t cut_after = 0;
    if (showing == SHOW_ALL && line.end < cursor->rest.end && span_size(line) <= width) {
        span_put(&reply, scan_chomp(line));
        cursor->rest.at = line.end;
        cursor->line++;
    } else {
        if ((cut_after = take_characters(cursor, width, showing)))
            reply_format("… [the line goes on: offset=%zu, column=%zu]", cursor->line,
                         column + cut_after);
        skip_line(cursor);
    }
    reply_byte('\n');
    return cut_after;
}

static void refuse_binary(const struct location *file, struct span head) {
    if (!scan_has_nul(head))
        return;
    char start[4] = {0};
    memcpy(start, head.at, MIN(span_size(head), sizeof start));
    bool alternates = !start[0] != !start[1] && !start[0] == !start[2] && !start[1] == !start[3];
    reply_fail("%s is a binary file of %llu bytes, %s. Use bash to %s.", file->shown,
               file->status.size,
               alternates ? "or UTF-16 text without a byte-order mark"
                          : "neither text nor a PNG, JPEG, GIF or WebP image",
               alternates ? "convert it with iconv" : "inspect it");
}

static void go_to(struct cursor *cursor, size_t line, size_t column) {
    while (cursor->line < line && fill(cursor, 1)) {
        if (cursor->line > DEFAULT_LINES)
            cursor->source.chunk = SKIPPING_CHUNK;
        skip_line(cursor);
    }
    if (!fill(cursor, 1))
        reply_fail("%s has %zu line%s, so offset %zu is past its end.", cursor->file.shown,
                   cursor->line - 1, plural(cursor->line - 1), line);
    if (column > 1 && !take_characters(cursor, column - 1, SHOW_NOTHING))
        reply_fail("Line %zu of %s ends before column %zu.", line, cursor->file.shown, column);
}

static void note_encoding(enum encoding encoding) {
    if (!encoding_is_valid_utf8(span_of(&reply))) {
        encoding = ENCODING_LATIN1;
        reply_note("Not valid UTF-8. The other bytes are shown as %s, which is wrong if the file "
                   "has another encoding.",
                   encoding_name(encoding));
    }
    reply_set_text("encoding", encoding_name(encoding));
}

static void show_page(struct cursor *cursor) {
    size_t first = MAX(call_number("offset", 1), 1), column = MAX(call_number("column", 1), 1);
    size_t limit = call_number("limit", 0) ?: DEFAULT_LINES;
    go_to(cursor, first, column);
    buffer_reserve(&reply, MIN(cursor->file.status.size + CHUNK, 2 * CHUNK));
    size_t width = call_has("column") ? RESUMED_LINE_CHARACTERS : LINE_CHARACTERS;
    /* The first line cannot wait for another page, so it is cut where the room ends. */
    bool is_cut = show_line(cursor, column, width, SHOW_WHAT_FITS), has_more;
    while ((has_more = fill(cursor, 1)) && cursor->line - first < limit &&
           reply.length < REPLY_BUDGET) {
        size_t start = reply.length;
        is_cut |= show_line(cursor, 1, LINE_CHARACTERS, SHOW_ALL);
        if (!reply_fits()) {
            reply.length = start;
            cursor->line--;
            break;
        }
    }

    reply_set_number("first_line", first);
    reply_set_number("lines", cursor->line - first);
    if (cursor->line == 2 && !has_more && memchr(reply.data, '\r', reply.length))
        reply_note("A CR alone does not count as a line end, so this file is one line.");
    reply_set_flag("truncated", has_more || is_cut);
    reply_set_number(has_more ? "next_offset" : "total_lines", cursor->line - !has_more);
    if (has_more)
        reply_note("Lines %zu-%zu of a file of %llu bytes. Continue with offset=%zu.", first,
                   cursor->line - 1, cursor->file.status.size, cursor->line);
    note_encoding(cursor->source.encoding);
}

int main(void) {
    call_begin();
    reply_mind_limit();
    struct cursor cursor = {location_find(call_text("file_path", NULL)), {CHUNK}, .line = 1};
    location_require_file(&cursor.file, "read");
    int fd = source_open(ROOT_FD, location_from_root(cursor.file.path), false);
    int error = fd < 0 ? -fd : source_begin(&cursor.source, fd);
    if (error)
        location_fail(&cursor.file, "read", error);
    reply_set_text("path", cursor.file.shown);
    reply_set_number("bytes", cursor.file.status.size);
    if (image_reply(&cursor.file, &cursor.source))
        return reply_send();
    cursor.rest = span_of(&cursor.source.text);
    refuse_binary(&cursor.file, cursor.rest);
    if (fill(&cursor, 1))
        show_page(&cursor);
    else
        reply_note("%s is empty.", cursor.file.shown);
    return reply_send();
}
