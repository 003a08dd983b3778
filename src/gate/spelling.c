#include "gate/spelling.h"

#include <ctype.h>
#include <limits.h>
#include <sodium/utils.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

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

size_t spelling_plain_start(const char *text) {
    size_t size = 0;
    while (isalnum((unsigned char)text[size]))
        size++;
    return size;
}

size_t spelling_longest(const char *text) {
    size_t size = 0;
    for (; *text; text++)
        size += isalnum((unsigned char)*text) ? 1 : strlen("\\u0000");
    return size;
}

enum escaping { AS_IT_IS, FOR_A_URL, FOR_JSON, FOR_HTML };

static size_t measure_text(const char *text, const char *data, size_t size) {
    size_t length = strlen(text);
    return length <= size && strncasecmp(data, text, length) == 0 ? length : 0;
}

static size_t measure_entity(unsigned char byte, const char *data, size_t size) {
    static const char *const names[UCHAR_MAX + 1] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&apos;"};
    char decimal[sizeof "&#255;"], padded[sizeof decimal], hex[sizeof decimal];
    snprintf(decimal, sizeof decimal, "&#%u;", byte);
    snprintf(padded, sizeof padded, "&#%03u;", byte);
    snprintf(hex, sizeof hex, "&#x%02x;", byte);
    const char *const forms[] = {decimal, padded, hex, names[byte], NULL};
    size_t length = 0;
    for (const char *const *form = forms; *form && !length; form++)
        length = measure_text(*form, data, size);
    return length;
}

/* How many bytes at the start of `data` are the escape of `byte`; zero if they are not. */
static size_t measure_escape(enum escaping way, unsigned char byte, const char *data, size_t size) {
    static const char starts[] = {[FOR_A_URL] = '%', [FOR_JSON] = '\\', [FOR_HTML] = '&'};
    if (way == AS_IT_IS || isalnum(byte))
        return 0;
    if (way == FOR_A_URL && byte == ' ' && *data == '+')
        return 1;
    if (*data != starts[way])
        return 0;
    if (way == FOR_HTML)
        return measure_entity(byte, data, size);
    if (way == FOR_JSON && size > 1 && (unsigned char)data[1] == byte)
        return 2;
    char escape[sizeof "\\u0000"];
    snprintf(escape, sizeof escape, way == FOR_A_URL ? "%%%02x" : "\\u%04x", byte);
    return measure_text(escape, data, size);
}

static size_t measure(enum escaping way, const char *text, const char *data, size_t size) {
    size_t used = 0;
    for (; *text && used < size; text++) {
        size_t escape = measure_escape(way, (unsigned char)*text, data + used, size - used);
        if (!escape && data[used] != *text)
            return 0;
        used += escape ? escape : 1;
    }
    return *text ? 0 : used;
}

size_t spelling_measure(const char *text, const char *data, size_t size) {
    if (*data != *text && *data != '%' && *data != '+' && *data != '\\' && *data != '&')
        return 0;
    size_t longest = 0;
    for (enum escaping way = AS_IT_IS; way <= FOR_HTML; way++) {
        size_t length = measure(way, text, data, size);
        longest = length > longest ? length : longest;
    }
    return longest;
}
