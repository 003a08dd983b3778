#include "encoding.h"

#include "base/scope.h"

enum {
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_RANGE = 0x400,
    REPLACEMENT = 0xfffd,
    FIRST_ASTRAL = 0x10000,
    LAST_CHARACTER = 0x10ffff,
};

static const struct {
    const char *name, *mark;
    uint8_t mark_size, unit;
    bool big_endian;
} encodings[] = {
    [ENCODING_UTF8] = {"UTF-8", "", 0, 1},
    [ENCODING_LATIN1] = {"Latin-1 (Windows-1252)", "", 0, 1},
    [ENCODING_UTF8_MARKED] = {"UTF-8 with a byte-order mark", "\xef\xbb\xbf", 3, 1},
    [ENCODING_UTF16_LE] = {"UTF-16LE", "\xff\xfe", 2, 2},
    [ENCODING_UTF16_BE] = {"UTF-16BE", "\xfe\xff", 2, 2, true},
    [ENCODING_UTF32_LE] = {"UTF-32LE", "\xff\xfe\0\0", 4, 4},
    [ENCODING_UTF32_BE] = {"UTF-32BE", "\0\0\xfe\xff", 4, 4, true},
};

/* Windows-1252 from 0x80 to 0x9f. Its other bytes are their own code points. */
static const uint16_t windows_extras[] = u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

static uint32_t latin1_character(uint8_t byte) {
    return byte >= 0x80 && byte < 0xa0 ? windows_extras[byte - 0x80] : byte;
}

static bool is_character(uint32_t code) {
    return code <= LAST_CHARACTER && code - HIGH_SURROGATE >= 2 * SURROGATE_RANGE;
}

static size_t utf8_size(uint32_t character) {
    return 1u + (character >= 0x80) + (character >= 0x800) + (character >= FIRST_ASTRAL);
}

struct span encoding_mark(enum encoding encoding) {
    const char *mark = encodings[encoding].mark;
    return (struct span){mark, mark + encodings[encoding].mark_size};
}

const char *encoding_name(enum encoding encoding) {
    return encodings[encoding].name;
}

/* From the last, since UTF-32LE's mark begins with UTF-16LE's. */
enum encoding encoding_of_mark(struct span file) {
    for (size_t i = COUNT(encodings) - 1; i >= ENCODING_UTF8_MARKED; i--)
        if (span_size(file) >= encodings[i].mark_size && *file.at == *encodings[i].mark &&
            memcmp(file.at, encodings[i].mark, encodings[i].mark_size) == 0)
            return (enum encoding)i;
    return ENCODING_UTF8;
}

static uint32_t take_narrow(struct span *bytes) {
    const char *at = bytes->at++;
    uint8_t lead = (uint8_t)*at;
    size_t size = (size_t)__builtin_clz(~((uint32_t)lead << 24)), taken = 1;
    if (size < 2 || size > (size_t)(bytes->end - at))
        return latin1_character(lead);
    uint32_t code = lead & 0x7fu >> size;
    for (; taken < size && encoding_continues(at[taken]); taken++)
        code = code << 6 | (at[taken] & 0x3f);
    if (taken < size || utf8_size(code) != size || !is_character(code))
        return latin1_character(lead);
    bytes->at = at + size;
    return code;
}

/* Moves past the next character that is not ASCII, and returns how many bytes it has, or 0. */
static size_t skip_non_ascii(struct span *text) {
    const char *start = text->at;
    if (start < text->end && !(*start & 0x80))
        start = text->at = scan_non_ascii(start, text->end);
    if (start < text->end)
        take_narrow(text);
    return (size_t)(text->at - start);
}

enum encoding encoding_of(struct span file) {
    enum encoding marked = encoding_of_mark(file);
    if (marked != ENCODING_UTF8)
        return marked;
    ptrdiff_t lead_of_strays = 0;
    for (size_t size; (size = skip_non_ascii(&file));)
        lead_of_strays += size == 1 ? 1 : -1;
    return lead_of_strays > 0 ? ENCODING_LATIN1 : ENCODING_UTF8;
}

bool encoding_is_valid_utf8(struct span text) {
    size_t size;
    while ((size = skip_non_ascii(&text)) > 1)
        continue;
    return size == 0;
}

size_t encoding_count_characters(struct span text) {
    size_t count = span_size(text);
    for (size_t size; (size = skip_non_ascii(&text));)
        count -= size - 1;
    return count;
}

static size_t shift_of_byte(enum encoding encoding, size_t index) {
    return 8 * (encodings[encoding].big_endian ? encodings[encoding].unit - 1 - index : index);
}

static uint32_t take_unit(enum encoding encoding, struct span *bytes) {
    if (span_size(*bytes) < encodings[encoding].unit) {
        bytes->at = bytes->end;
        return REPLACEMENT;
    }
    uint32_t unit = 0;
    for (size_t i = 0; i < encodings[encoding].unit; i++)
        unit |= (uint32_t)(uint8_t)*bytes->at++ << shift_of_byte(encoding, i);
    return unit;
}

uint32_t encoding_take(enum encoding encoding, struct span *bytes) {
    if (!encoding_is_wide(encoding))
        return take_narrow(bytes);
    uint32_t code = take_unit(encoding, bytes);
    if (encodings[encoding].unit == 2 && code - HIGH_SURROGATE < SURROGATE_RANGE) {
        struct span rest = *bytes;
        uint32_t low = take_unit(encoding, &rest) - LOW_SURROGATE;
        if (low < SURROGATE_RANGE) {
            *bytes = rest;
            return FIRST_ASTRAL + (code - HIGH_SURROGATE) * SURROGATE_RANGE + low;
        }
    }
    return is_character(code) ? code : REPLACEMENT;
}

uint32_t encoding_take_folded(enum encoding encoding, struct span *bytes) {
    uint32_t character = encoding_take(encoding, bytes);
    struct span rest = *bytes;
    if (character != '\r' || rest.at == rest.end || encoding_take(encoding, &rest) != '\n')
        return character;
    *bytes = rest;
    return '\n';
}

static void put_unit(enum encoding encoding, uint32_t unit, struct buffer *into) {
    if (!buffer_reserve(into, encodings[encoding].unit))
        return;
    for (size_t i = 0; i < encodings[encoding].unit; i++)
        into->data[into->length++] = (char)(unit >> shift_of_byte(encoding, i));
}

static bool put_latin1(uint32_t character, struct buffer *into) {
    for (uint32_t byte = character < 0x100 ? character : 0x80; byte < 0x100; byte++)
        if (latin1_character((uint8_t)byte) == character) {
            put_unit(ENCODING_LATIN1, byte, into);
            return true;
        }
    return false;
}

/* Returns false if the encoding lacks the character. */
static bool encoding_put(enum encoding encoding, uint32_t character, struct buffer *into) {
    if (encoding == ENCODING_LATIN1)
        return put_latin1(character, into);
    if (encodings[encoding].unit == 1 && character >= 0x80) {
        size_t trailing = utf8_size(character) - 1;
        put_unit(encoding, 0xff80u >> trailing | character >> 6 * trailing, into);
        while (trailing--)
            put_unit(encoding, 0x80 | (character >> 6 * trailing & 0x3f), into);
    } else if (encodings[encoding].unit == 2 && character >= FIRST_ASTRAL) {
        put_unit(encoding, HIGH_SURROGATE + (character - FIRST_ASTRAL) / SURROGATE_RANGE, into);
        put_unit(encoding, LOW_SURROGATE + character % SURROGATE_RANGE, into);
    } else {
        put_unit(encoding, character, into);
    }
    return true;
}

void encoding_decode(enum encoding encoding, struct span bytes, bool folds_crlf,
                     struct buffer *into) {
    while (bytes.at < bytes.end) {
        if (!encoding_is_wide(encoding)) {
            const char *plain_end = (folds_crlf ? scan_plain : scan_non_ascii)(bytes.at, bytes.end);
            span_put(into, (struct span){bytes.at, plain_end});
            if ((bytes.at = plain_end) == bytes.end)
                break;
        }
        encoding_put(ENCODING_UTF8,
                     (folds_crlf ? encoding_take_folded : encoding_take)(encoding, &bytes), into);
    }
}

uint32_t encoding_encode(enum encoding encoding, struct span text, struct buffer *into) {
    if (encoding == ENCODING_UTF8 || encoding == ENCODING_UTF8_MARKED) {
        span_put(into, text);
        return 0;
    }
    while (text.at < text.end) {
        uint32_t character = take_narrow(&text);
        if (!encoding_put(encoding, character, into))
            return character;
    }
    return 0;
}

struct span encoding_repair(struct span text, struct buffer *storage) {
    if (encoding_is_valid_utf8(text))
        return text;
    buffer_reuse(storage, INT32_MAX);
    encoding_decode(ENCODING_UTF8, text, false, storage);
    return span_of(storage);
}
