/* Small questions about texts, and making them safe to show. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/arena.h"

static inline bool text_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static inline bool text_starts(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* How many bytes of UTF-8 byte-order mark begin `data`. */
static inline size_t text_bom_size(const void *data, size_t size) {
    return size >= 3 && memcmp(data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

/* Copies as much of `text` as fits, with control characters written as \xNN. */
void text_escape(char *into, size_t size, const char *text);
const char *text_printable(struct arena *arena, const char *text);
/* `text` as one printable word for bash, quoted only if it must be. */
const char *text_shell_word(struct arena *arena, const char *text);
