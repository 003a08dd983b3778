/* The `edit` tool. It matches in the text as `read` shows it, and changes the file's own bytes. */
#include "call.h"
#include "diff.h"
#include "mismatch.h"
#include "style.h"

/* needle_find compares at each likely place, so it takes only the start of a long text. From there
 * on, memmem stays linear in text that nearly matches everywhere. */
static const char *find(const struct needle *start, struct span old, const char *at,
                        const char *end) {
    at = needle_find(start, at, end);
    return memmem(at, (size_t)(end - at), old.at, span_size(old));
}

static text_list find_places(struct span text, struct span old, bool replaces_all) {
    enum { MAX_NEEDLE_SIZE = 64 };
    struct needle start =
        needle_make((struct span){old.at, old.at + MIN(span_size(old), MAX_NEEDLE_SIZE)}, false);
    text_list places = {0};
    for (const char *at = text.at; (replaces_all || places.count < MAX_COUNTED_MATCHES) &&
                                   (at = find(&start, old, at, text.end));
         at += replaces_all ? span_size(old) : 1)
        LIST_ADD(&call_arena, &places, at);
    return places;
}

/* Leaves out what both strings begin and end with, so that those bytes stay as they are. */
static struct change narrow(struct span text, text_list places, struct span old, struct span new) {
    size_t shortest = MIN(span_size(old), span_size(new)), head = 0, tail = 0;
    while (head < shortest && old.at[head] == new.at[head])
        head++;
    while (head && head < shortest && encoding_continues(old.at[head]))
        head--;
    while (head + tail < shortest && *(old.end - tail - 1) == *(new.end - tail - 1))
        tail++;
    while (tail && encoding_continues(*(old.end - tail)))
        tail--;
    FOR_EACH (place, places)
        *place += head;
    return (struct change){
        text, {new.at + head, new.end - tail}, span_size(old) - head - tail, places};
}

/* Walks a file's bytes and its text in step. */
struct twin {
    enum encoding encoding;
    struct span bytes, text;
    bool crlf; /* How the line that was last passed ends. */
};

/* ASCII without a CR is the same on both sides. */
static void skip_plain(struct twin *twin, const char *to) {
    const char *start = twin->bytes.at;
    const char *end =
        scan_plain(start, start + MIN(span_size(twin->bytes), (size_t)(to - twin->text.at)));
    if (scan_line_start(start, end) > start)
        twin->crlf = false;
    twin->bytes.at = end;
    twin->text.at += end - start;
}

static void advance(struct twin *twin, const char *to) {
    while (twin->text.at < to) {
        if (!encoding_is_wide(twin->encoding))
            skip_plain(twin, to);
        if (twin->text.at == to)
            break;
        struct span before = twin->bytes;
        encoding_take(ENCODING_UTF8, &twin->text);
        if (encoding_take_folded(twin->encoding, &twin->bytes) == '\n')
            twin->crlf = encoding_take(twin->encoding, &before) == '\r';
    }
}

/* Each new line ends like the line that it replaces, and further ones like the last of those.
 * `ahead` waits at a line's end, so that many places in one line do not each look for it. */
static uint32_t put_added(struct twin *ahead, const char *at, const struct change *change,
                          struct buffer *into) {
    const char *removed_end = at + change->removed;
    for (struct span rest = change->added; rest.at < rest.end;) {
        struct span line = {rest.at, scan_lines_ahead(rest.at, rest.end, 1)};
        if (line.end[-1] == '\n' && (at < removed_end || rest.at == change->added.at)) {
            if (ahead->text.at <= at)
                advance(ahead, scan_lines_ahead(at, ahead->text.end, 1));
            at = ahead->text.at;
        }
        uint32_t unfit = style_put(ahead->encoding, ahead->crlf, line, into);
        if (unfit)
            return unfit;
        rest.at = line.end;
    }
    return 0;
}

static void apply(const struct location *location, const struct styled_file *file,
                  const struct change *change) {
    struct buffer bytes = style_begin(file->encoding);
    struct twin twin = {file->encoding, file->bytes, file->text, file->prefers_crlf}, ahead = twin;
    FOR_EACH (place, change->places) {
        const char *kept = twin.bytes.at;
        advance(&twin, *place);
        span_put(&bytes, (struct span){kept, twin.bytes.at});
        uint32_t unfit = put_added(&ahead, *place, change, &bytes);
        if (unfit)
            reply_fail("%s is not UTF-8 and is taken as %s, which lacks U+%04X of new_string, so "
                       "nothing was changed. Write an escape, or convert the file with iconv.",
                       location->shown, encoding_name(file->encoding), unfit);
        advance(&twin, *place + change->removed);
    }
    span_put(&bytes, twin.bytes);
    int error = style_save(location, &bytes);
    if (error)
        location_fail(location, "edit", error);
    buffer_free(&bytes);
}

int main(void) {
    call_begin();
    struct location location = location_find(call_text("file_path", NULL));
    struct span old = style_fold(call_bytes("old_string"));
    struct span new = style_fold(call_bytes("new_string"));
    bool replaces_all = call_flag("replace_all");
    if (old.at == old.end)
        reply_fail("old_string must not be empty. Use write to create or fill a file.");
    if (span_equal(old, new))
        reply_fail("old_string and new_string are the same, line ends aside: nothing to change.");
    location_require_file(&location, "edit");
    struct styled_file file;
    int error = style_load(&location, &file);
    if (error)
        location_fail(&location, "edit", error);
    if (file.is_binary)
        reply_fail("Cannot edit %s: it is binary, or UTF-16 without a byte-order mark.",
                   location.shown);

    text_list places = find_places(file.text, old, replaces_all);
    if (!places.count)
        mismatch_none(location.shown, file.text, old, new);
    if (places.count > 1 && !replaces_all)
        mismatch_several(location.shown, file.text, &places);
    struct change change = narrow(file.text, places, old, new);
    apply(&location, &file, &change);

    reply_format("Edited %s: %zu replacement%s.\n", location.shown, places.count,
                 plural(places.count));
    diff_reply(&change);
    if (file.encoding == ENCODING_LATIN1)
        reply_note("The file is not UTF-8. The new text was written as %s.",
                   encoding_name(file.encoding));
    reply_set_text("path", location.shown);
    reply_set_number("replacements", places.count);
    return reply_send();
}
