#include "diff.h"

#include "base/scope.h"
#include "call.h"
#include "excerpt.h"

enum { CONTEXT_LINES = 2, MAX_HUNKS = 5, MAX_ROWS = 20 };

static size_t count_lines(struct span lines) {
    return scan_count_newlines(lines.at, lines.end) +
           (lines.end > lines.at && lines.end[-1] != '\n');
}

static struct span first_line(struct span lines) {
    return (struct span){lines.at, scan_lines_ahead(lines.at, lines.end, 1)};
}

static struct span last_line(struct span lines) {
    return (struct span){scan_lines_back(lines.at, lines.end, 1), lines.end};
}

/* A long first line is shown round the byte at `focus`. */
static void put_rows(const char *sign, struct span lines, size_t focus) {
    for (size_t rows = 0; lines.at < lines.end; rows++, focus = 0) {
        reply_text(sign);
        if (rows == MAX_ROWS) {
            reply_format("[%zu more]\n", count_lines(lines));
            return;
        }
        struct span line = first_line(lines), shown = scan_chomp(line);
        excerpt_put(shown, shown.at + MIN(focus, span_size(shown)));
        lines.at = line.end;
    }
}

/* Takes the places that share lines. Returns those lines, and puts what they become in `after`. */
static struct span take_block(const struct change *change, size_t *next, struct buffer *after) {
    const text_list *places = &change->places;
    const char *start = scan_line_start(change->text.at, places->at[*next]);
    const char *copied = start, *end = start;
    do {
        span_put(after, (struct span){copied, places->at[*next]});
        span_put(after, change->added);
        copied = places->at[(*next)++] + change->removed;
        if (copied >= end)
            end = scan_lines_ahead(copied, change->text.end, 1);
    } while (*next < places->count && places->at[*next] < end);
    span_put(after, (struct span){copied, end});
    return (struct span){start, end};
}

static void trim_equal_lines(struct span *old, struct span *new) {
    for (struct span line;
         old->at < old->end && span_equal(line = first_line(*old), first_line(*new));) {
        old->at += span_size(line);
        new->at += span_size(line);
    }
    for (struct span line;
         old->at < old->end && span_equal(line = last_line(*old), last_line(*new));) {
        old->end -= span_size(line);
        new->end -= span_size(line);
    }
}

void diff_reply(const struct change *change) {
    struct span text = change->text;
    const char *shown = text.at;
    size_t next = 0, old_line = 1, new_line = 1; /* The numbers at `shown`. */
    for (size_t hunks = 0; hunks < MAX_HUNKS && next < change->places.count; hunks++) {
        SCOPED(buffer_free) struct buffer after = {.limit = INT32_MAX};
        const char *place = change->places.at[next];
        struct span old = take_block(change, &next, &after), new = span_of(&after);
        trim_equal_lines(&old, &new);
        const char *ceiling = next < change->places.count
                                  ? scan_line_start(old.end, change->places.at[next])
                                  : text.end;
        struct span above = {scan_lines_back(shown, old.at, CONTEXT_LINES), old.at};
        struct span below = {old.end, scan_lines_ahead(old.end, ceiling, CONTEXT_LINES)};
        size_t skipped = scan_count_newlines(shown, above.at);
        size_t context = count_lines(above) + count_lines(below);
        size_t old_count = context + count_lines(old), new_count = context + count_lines(new);
        reply_format("@@ -%zu,%zu +%zu,%zu @@\n", old_line + skipped, old_count, new_line + skipped,
                     new_count);
        size_t focus = place > old.at ? (size_t)(place - old.at) : 0;
        put_rows(" ", above, 0);
        put_rows("-", old, focus);
        put_rows("+", new, focus);
        put_rows(" ", below, 0);
        shown = below.end;
        old_line += skipped + old_count;
        new_line += skipped + new_count;
    }
    size_t left = change->places.count - next;
    if (left)
        reply_note("%zu more replacement%s not shown.", left, plural(left));
}
