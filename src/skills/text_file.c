#include "skills/text_file.h"

#include <fcntl.h>
#include <iconv.h>
#include <yyjson.h>

#include "base/error.h"
#include "base/file.h"
#include "base/scope.h"
#include "base/text.h"

enum { MAX_FILE_KIB = 256 };

/* mbrtowc would depend on the embedder's locale, and yyjson checks all that it writes. */
bool is_utf8(const char *text) {
    while (*text && (unsigned char)*text < 0x80)
        text++;
    if (!*text)
        return true;
    yyjson_mut_val value = {0};
    yyjson_mut_set_str(&value, text);
    SCOPED(drop_text) char *written = yyjson_mut_val_write(&value, 0, NULL);
    return written != NULL;
}

static bool is_utf16(const char *bytes) {
    return text_starts(bytes, "\xff\xfe") || text_starts(bytes, "\xfe\xff");
}

static hutch_status decode_utf16(struct arena *arena, char **bytes, size_t *size,
                                 hutch_error *err) {
    size_t room = *size * 2;
    char *decoded = arena_take(arena, room + 1), *end = decoded;
    if (!decoded)
        return error_no_memory(err);
    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    if (decoder != (iconv_t)-1) {
        iconv(decoder, bytes, size, &end, &room);
        iconv_close(decoder);
    }
    if (*size)
        return error_set(err, HUTCH_INVALID, "it is neither UTF-8 nor sound UTF-16; save as UTF-8");
    *end = '\0';
    *bytes = decoded;
    *size = (size_t)(end - decoded);
    return HUTCH_OK;
}

static void unify_line_ends(char *text) {
    char *kept = strchrnul(text, '\r');
    for (const char *at = kept; *at; at++)
        if (*at != '\r' || at[1] != '\n')
            *kept++ = (char)(*at == '\r' ? '\n' : *at);
    *kept = '\0';
}

static hutch_status read_bytes(struct arena *arena, int fd, char **bytes, size_t *size,
                               hutch_error *err) {
    if ((*bytes = file_read_regular(arena, fd, (size_t)MAX_FILE_KIB << 10, size)))
        return HUTCH_OK;
    if (arena->failed)
        return error_no_memory(err);
    switch (errno) {
    case EXDEV:
        return error_set(err, HUTCH_DENIED,
                         "it leads out of the skill's folder; give a relative path inside it");
    case EINVAL:
        return error_set(err, HUTCH_INVALID,
                         "it is a folder, or not a regular file; name a text file");
    case EFBIG:
        return error_set(err, HUTCH_LIMIT, "it is over the limit of %d KiB", MAX_FILE_KIB);
    default:
        return error_set(err, HUTCH_INVALID, "cannot %s it: %m", fd < 0 ? "open" : "read");
    }
}

hutch_status text_file_read(struct arena *arena, int dir, const char *path, unsigned resolve,
                            char **text, hutch_error *err) {
    SCOPED(drop_fd) int fd = file_open(dir, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, resolve);
    char *bytes;
    size_t size;
    TRY(read_bytes(arena, fd, &bytes, &size, err));
    if (is_utf16(bytes))
        TRY(decode_utf16(arena, &bytes, &size, err));
    if (strlen(bytes) != size)
        return error_set(err, HUTCH_INVALID,
                         "it is a binary file, or UTF-16 without a byte-order mark");
    if (!is_utf8(bytes))
        return error_set(err, HUTCH_INVALID,
                         "it is not UTF-8: it is binary, or text that must be saved as UTF-8");
    *text = bytes + text_bom_size(bytes, size);
    unify_line_ends(*text);
    return HUTCH_OK;
}
