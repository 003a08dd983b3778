#include "style.h"

#include <errno.h>
#include <hutch_guest.h>

#include "call.h"
#include "source.h"

static struct buffer *new_buffer(void) {
    struct buffer *buffer = call_allocate(sizeof *buffer);
    buffer->limit = INT32_MAX;
    return buffer;
}

struct span style_fold(struct span text) {
    if (scan_byte(text.at, text.end, '\r') == text.end && encoding_is_valid_utf8(text))
        return text;
    struct buffer *folded = new_buffer();
    encoding_decode(ENCODING_UTF8, text, true, folded);
    if (folded->failed)
        reply_fail("The text does not fit in memory; raise --max-memory.");
    return span_of(folded);
}

int style_load(const struct location *location, struct styled_file *file) {
    if (location->status.size >= MAX_HELD_BYTES)
        return EFBIG;
    struct buffer *bytes = new_buffer(), *decoded = new_buffer();
    buffer_reserve(bytes, (size_t)location->status.size + 1);
    int error = source_load(ROOT_FD, location_from_root(location->path), bytes);
    if (error)
        return error;
    *file = (struct styled_file){encoding_of(span_of(bytes)), .bytes = span_of(bytes)};
    file->bytes.at += encoding_mark_size(file->encoding);
    struct span text = file->bytes;
    if (encoding_is_wide(file->encoding)) {
        encoding_decode(file->encoding, text, false, decoded);
        text = span_of(decoded);
    }
    file->is_binary =
        scan_has_nul((struct span){text.at, text.at + MIN(span_size(text), SNIFFED_BYTES)});
    if (file->is_binary)
        return 0;
    size_t crlfs = 0;
    for (const char *at = text.at; (at = scan_byte(at, text.end, '\r')) < text.end; at++)
        crlfs += at + 1 < text.end && at[1] == '\n';
    file->prefers_crlf = crlfs && 2 * crlfs > scan_count_newlines(text.at, text.end);
    file->text = style_fold(text);
    return decoded->failed ? ENOMEM : 0;
}

uint32_t style_put(enum encoding encoding, bool crlf, struct span text, struct buffer *into) {
    for (const char *end; crlf && (end = scan_byte(text.at, text.end, '\n')) < text.end;) {
        uint32_t unfit = encoding_encode(encoding, (struct span){text.at, end}, into);
        if (unfit)
            return unfit;
        encoding_encode(encoding, span_of_text("\r\n"), into);
        text.at = end + 1;
    }
    return encoding_encode(encoding, text, into);
}

struct buffer style_begin(enum encoding encoding) {
    struct buffer bytes = {.limit = INT32_MAX};
    span_put(&bytes, encoding_mark(encoding));
    return bytes;
}

int style_save(const struct location *location, const struct buffer *bytes) {
    if (bytes->failed || call_arena.failed)
        return ENOMEM;
    return hutch_replace_file(location->path, span_of(bytes).at, bytes->length) < 0 ? errno : 0;
}
