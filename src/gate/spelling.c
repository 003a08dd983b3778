#include "gate/spelling.h"

#include <sodium/utils.h>
#include <string.h>
#include <uriparser/Uri.h>
#include <yyjson.h>

#include "base/scope.h"

enum { BASE64 = sodium_base64_VARIANT_ORIGINAL };

const char *spelling_base64(struct arena *arena, const char *text) {
    size_t size = sodium_base64_encoded_len(strlen(text), BASE64);
    char *encoded = arena_take(arena, size);
    return encoded
               ? sodium_bin2base64(encoded, size, (const unsigned char *)text, strlen(text), BASE64)
               : "";
}

const char *spelling_from_base64(struct arena *arena, const char *encoded) {
    size_t room = strlen(encoded), size;
    char *text = arena_take(arena, room + 1);
    if (!text ||
        sodium_base642bin((unsigned char *)text, room, encoded, room, " \t", &size, NULL, BASE64) ||
        memchr(text, '\0', size))
        return NULL;
    text[size] = '\0';
    return text;
}

const char *spelling_in_url(struct arena *arena, const char *text) {
    char *escaped = arena_take(arena, strlen(text) * 3 + 1);
    if (escaped)
        uriEscapeA(text, escaped, URI_FALSE, URI_FALSE);
    return escaped ? escaped : "";
}

const char *spelling_in_json(struct arena *arena, const char *text, bool escapes_slashes) {
    yyjson_mut_val value = {0};
    size_t size;
    yyjson_mut_set_str(&value, text);
    SCOPED(drop_text) char *json =
        yyjson_mut_val_write(&value, escapes_slashes ? YYJSON_WRITE_ESCAPE_SLASHES : 0, &size);
    return json ? arena_slice(arena, json + 1, size - 2) : text;
}
