/* Converts between a file's bytes and the UTF-8 that a model reads and writes. Does no I/O.
 *
 * Without a UTF-16 or UTF-32 mark, a byte that is no part of a UTF-8 sequence stands for its
 * Windows-1252 character. That needs no look at the rest of the file, so every tool sees the same
 * text in whichever part it reads. */
#pragma once

#include <stdint.h>

#include "scan.h"

enum encoding {
    ENCODING_UTF8,
    ENCODING_LATIN1, /* Decoded like UTF-8; it differs in how new text is written. */
    ENCODING_UTF8_MARKED,
    ENCODING_UTF16_LE,
    ENCODING_UTF16_BE,
    ENCODING_UTF32_LE,
    ENCODING_UTF32_BE,
};

enum { MAX_CHARACTER_BYTES = 4 };

enum encoding encoding_of_mark(struct span file);
/* Also tells Latin-1 from UTF-8, by which of them explains more of the bytes. */
enum encoding encoding_of(struct span file);
struct span encoding_mark(enum encoding encoding);
const char *encoding_name(enum encoding encoding);

static inline size_t encoding_mark_size(enum encoding encoding) {
    return span_size(encoding_mark(encoding));
}

static inline bool encoding_is_wide(enum encoding encoding) {
    return encoding >= ENCODING_UTF16_LE;
}

/* Takes one character from `bytes`, which is not empty. Damage in a wide encoding gives U+FFFD. */
uint32_t encoding_take(enum encoding encoding, struct span *bytes);
/* The same, but takes a CRLF as one LF. */
uint32_t encoding_take_folded(enum encoding encoding, struct span *bytes);

/* Appends `bytes` as UTF-8. */
void encoding_decode(enum encoding encoding, struct span bytes, bool folds_crlf,
                     struct buffer *into);
/* Appends UTF-8 `text` in the encoding. Returns the first character that it lacks, or 0. */
uint32_t encoding_encode(enum encoding encoding, struct span text, struct buffer *into);

bool encoding_is_valid_utf8(struct span text);
/* `text` itself if it is valid UTF-8, or else a repaired copy that replaces what `storage` held. */
struct span encoding_repair(struct span text, struct buffer *storage);
size_t encoding_count_characters(struct span text);

static inline bool encoding_continues(char byte) {
    return (byte & 0xc0) == 0x80;
}
