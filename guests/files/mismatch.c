#include "mismatch.h"

#include <ctype.h>

#include "call.h"
#include "encoding.h"
#include "excerpt.h"

enum { MAX_PLACES = 10, MAX_LINES = 30, SHORTEST_LIKENESS = 6 };

/* Shows the line that holds `at`, as `read` does. Returns the start of the next. */
static const char *put_line(struct span text, const char *at) {
    struct span line = {scan_line_start(text.at, at), scan_lines_ahead(at, text.end, 1)};
    reply_number(1 + scan_count_newlines(text.at, at));
    reply_byte('\t');
    excerpt_put(scan_chomp(line), at);
    return line.end;
}

void mismatch_several(const char *name, struct span text, const text_list *places) {
    const char *bound = places->count == MAX_COUNTED_MATCHES ? "at least " : "";
    reply_format(
        "old_string has %s%zu matches in %s, so nothing was changed. Add neighbouring text "
        "to pick one, or set replace_all. They start at:\n",
        bound, places->count, name);
    for (size_t i = 0; i < MIN(places->count, MAX_PLACES); i++)
        put_line(text, places->at[i]);
    if (places->count > MAX_PLACES)
        reply_note("Not shown: %s%zu more.", bound, places->count - MAX_PLACES);
    reply_set_number("matches", places->count);
    reply_send_error();
}

static struct span without_spaces(struct span text) {
    char *kept = call_allocate(span_size(text)), *end = kept;
    for (; text.at < text.end; text.at++)
        if (!isspace((unsigned char)*text.at))
            *end++ = *text.at;
    return (struct span){kept, end};
}

/* Where the byte at `index` of without_spaces(text) came from. */
static const char *with_spaces(struct span text, size_t index) {
    while (isspace((unsigned char)*text.at) || index--)
        text.at++;
    return text.at;
}

static const char *find(struct span text, const char *wanted, size_t size) {
    return memmem(text.at, span_size(text), wanted, size);
}

struct likeness {
    size_t size, start; /* How much matches, and where in the text the whole would start. */
};

/* The longest head or tail of `wanted` that `text` holds. */
static struct likeness longest_part(struct span text, struct span wanted, bool of_tail) {
    struct likeness best = {0};
    for (size_t most = span_size(wanted); best.size < most;) {
        size_t size = (best.size + most + 1) / 2, skipped = of_tail ? span_size(wanted) - size : 0;
        const char *found = find(text, wanted.at + skipped, size);
        if (found)
            best = (struct likeness){size, MAX((size_t)(found - text.at), skipped) - skipped};
        else
            most = size - 1;
    }
    return best;
}

/* Curly quotes, no-break spaces and split accents look like what they are not. */
static void name_lookalike(struct span text, struct span old, struct likeness head) {
    while (head.size && encoding_continues(old.at[head.size]))
        head.size--;
    text.at += head.start + head.size;
    old.at += head.size;
    if (text.at >= text.end || old.at >= old.end)
        return;
    uint32_t found = encoding_take(ENCODING_UTF8, &text),
             given = encoding_take(ENCODING_UTF8, &old);
    if (MAX(found, given) >= 0x80)
        reply_note("They first differ where the file has U+%04X and old_string has U+%04X.", found,
                   given);
}

static void show_closest(struct span text, struct span old) {
    struct span bare_text = without_spaces(text), bare_old = without_spaces(old);
    struct likeness head = longest_part(bare_text, bare_old, false),
                    tail = longest_part(bare_text, bare_old, true);
    struct likeness best = head.size >= tail.size ? head : tail;
    bool is_whole = best.size && best.size == span_size(bare_old);
    if (!is_whole && best.size < MIN(SHORTEST_LIKENESS, MAX(span_size(bare_old) / 2, 2))) {
        reply_text(" Nothing like it is there; read the file again.");
        return;
    }
    reply_text(is_whole ? " This differs from it only in white space; copy it exactly:\n"
                        : " The closest text is:\n");
    const char *at = with_spaces(text, best.start);
    const char *last =
        with_spaces(text, MIN(best.start + span_size(bare_old), span_size(bare_text)) - 1);
    for (size_t lines = 0; at <= last && lines < MAX_LINES; lines++)
        at = put_line(text, at);
    if (!is_whole && head.size && head.start == best.start)
        name_lookalike(bare_text, bare_old, head);
}

static bool starts_with_line_number(const char *text) {
    text += strspn(text, " ");
    size_t digits = strspn(text, "0123456789");
    return digits && text[digits] == '\t';
}

void mismatch_none(const char *name, struct span text, struct span old, struct span new) {
    reply_format("old_string is not in %s, so nothing was changed.", name);
    if (starts_with_line_number(arena_slice(&call_arena, old.at, span_size(old))))
        reply_text(" Leave out the number and tab that read puts before each line.");
    const char *applied =
        span_size(new) >= SHORTEST_LIKENESS ? find(text, new.at, span_size(new)) : NULL;
    if (applied)
        reply_format(" new_string is already at line %zu.",
                     1 + scan_count_newlines(text.at, applied));
    show_closest(text, old);
    reply_set_number("matches", 0);
    reply_send_error();
}
