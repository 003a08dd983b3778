/* The `write` tool: creates a file, or replaces one in the style that it had. */
#include <errno.h>

#include "call.h"
#include "style.h"

static int make_parents(const char *path) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        const char *folder = arena_slice(&call_arena, path, (size_t)(slash - path));
        int error = location_exists(folder)
                        ? 0
                        : __wasi_path_create_directory(ROOT_FD, location_from_root(folder));
        /* Another call may be making the same folder. */
        if (error && error != EEXIST)
            return error;
    }
    return 0;
}

/* Only text that can be read has a style to keep. */
static struct styled_file style_of(const struct location *file) {
    struct styled_file old;
    if (file->error == ENOENT)
        return (struct styled_file){0};
    location_require_file(file, "write");
    return style_load(file, &old) || old.is_binary ? (struct styled_file){0} : old;
}

/* Returns a character that made it take UTF-8 instead, or zero. */
static uint32_t restyle(enum encoding encoding, bool crlf, struct span text, struct buffer *bytes) {
    *bytes = style_begin(encoding);
    uint32_t unfit = style_put(encoding, crlf, text, bytes);
    if (unfit) {
        bytes->length = 0;
        style_put(ENCODING_UTF8, crlf, text, bytes);
    }
    return unfit;
}

int main(void) {
    call_begin();
    struct location file = location_find(call_text("file_path", NULL));
    struct span content = call_bytes("content");
    if (file.path[strlen(file.path) - 1] == '/')
        location_fail(&file, "write", EISDIR);
    struct styled_file old = style_of(&file);
    if (old.encoding != ENCODING_UTF8)
        content.at += encoding_mark_size(encoding_of_mark(content));
    /* Content with a CRLF of its own says how its lines should end. */
    bool crlf = old.prefers_crlf && span_size(style_fold(content)) == span_size(content);

    struct buffer bytes = {(char *)content.at, span_size(content)};
    uint32_t unfit =
        old.encoding != ENCODING_UTF8 || crlf ? restyle(old.encoding, crlf, content, &bytes) : 0;
    int error = style_save(&file, &bytes);
    if (error == ENOENT)
        error = make_parents(file.path) ?: style_save(&file, &bytes);
    if (error)
        location_fail(&file, "write", error);

    reply_format("%s %s (%zu byte%s).", file.error ? "Created" : "Replaced", file.shown,
                 bytes.length, plural(bytes.length));
    if (unfit)
        reply_format(" It is now UTF-8: it was %s, which lacks U+%04X.",
                     encoding_name(old.encoding), unfit);
    else if (old.encoding != ENCODING_UTF8)
        reply_format(" Kept its encoding, %s.", encoding_name(old.encoding));
    if (crlf)
        reply_text(" Kept its CRLF line ends.");
    reply_set_text("path", file.shown);
    reply_set_number("bytes", bytes.length);
    reply_set_flag("created", file.error);
    return reply_send();
}
