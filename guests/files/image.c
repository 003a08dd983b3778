#include "image.h"

#include "base/scope.h"
#include "call.h"

/* 5 MiB in base64, which is the most that models' APIs commonly take. */
enum { MAX_IMAGE_BYTES = (5 << 20) / 4 * 3 };

static const char *mime_type_of(struct span head) {
    static const struct {
        const char *mime_type, *signature; /* '?' stands for any byte. */
    } formats[] = {
        {"image/png", "\x89PNG\r\n\x1a\n"},
        {"image/jpeg", "\xff\xd8\xff"},
        {"image/gif", "GIF87a"},
        {"image/gif", "GIF89a"},
        {"image/webp", "RIFF????WEBP"},
    };
    for (size_t i = 0; i < COUNT(formats); i++) {
        const char *wanted = formats[i].signature;
        for (const char *at = head.at; *wanted && at < head.end; at++, wanted++)
            if (*wanted != *at && *wanted != '?')
                break;
        /* A text may begin with "GIF89a" too. */
        if (!*wanted && scan_has_nul(head))
            return formats[i].mime_type;
    }
    return NULL;
}

static struct span base64_of(struct span bytes) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *text = call_allocate((span_size(bytes) + 2) / 3 * 4), *out = text;
    while (bytes.at < bytes.end) {
        size_t count = MIN(span_size(bytes), 3);
        uint8_t three[3] = {0};
        memcpy(three, bytes.at, count);
        bytes.at += count;
        int group = three[0] << 16 | three[1] << 8 | three[2];
        for (size_t i = 0; i < 4; i++)
            *out++ = (char)(i <= count ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
    return (struct span){text, out};
}

bool image_reply(const struct location *file, struct source *source) {
    const char *mime_type = mime_type_of(span_of(&source->text));
    if (!mime_type)
        return false;
    if (file->status.size > MAX_IMAGE_BYTES)
        reply_fail("%s is an image of %llu bytes, and the limit is %d. Read a smaller copy of it.",
                   file->shown, file->status.size, MAX_IMAGE_BYTES);
    int error = source_read_rest(source->fd, &source->text);
    if (error)
        location_fail(file, "read", error);
    reply_format("%s is an image (%s, %zu bytes).", file->shown, mime_type, source->text.length);
    reply_add_image(mime_type, base64_of(span_of(&source->text)));
    return true;
}
