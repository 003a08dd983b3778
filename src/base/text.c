#include "base/text.h"

#include <stdio.h>

enum { ESCAPE_SIZE = sizeof "\\xNN" - 1 };

/* Terminals act on the C1 controls too, which UTF-8 writes as C2 80 to C2 9F. */
static bool is_control(const unsigned char *at, const unsigned char *start) {
    if (*at == 0xc2)
        return at[1] >= 0x80 && at[1] <= 0x9f;
    if (*at >= 0x80 && *at <= 0x9f)
        return at == start || at[-1] == 0xc2 || at[-1] < 0x80;
    return *at < 0x20 || *at == 0x7f;
}

static void escape(char *into, size_t size, const char *text, const char *also) {
    const unsigned char *start = (const unsigned char *)text;
    size_t used = 0;
    for (const unsigned char *at = start; *at && used + ESCAPE_SIZE < size; at++) {
        if (is_control(at, start) || strchr(also, *at))
            used += (size_t)snprintf(into + used, size - used, "\\x%02x", *at);
        else
            into[used++] = (char)*at;
    }
    into[used] = '\0';
}

static const char *escaped(struct arena *arena, const char *text, const char *also) {
    size_t size = (strlen(text) + 1) * ESCAPE_SIZE;
    char *copy = arena_take(arena, size);
    if (!copy)
        return "";
    escape(copy, size, text, also);
    return copy;
}

void text_escape(char *into, size_t size, const char *text) {
    escape(into, size, text, "");
}

const char *text_printable(struct arena *arena, const char *text) {
    return escaped(arena, text, "");
}

const char *text_shell_word(struct arena *arena, const char *text) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+=:,@%";
    if (*text && !text[strspn(text, plain)])
        return text;
    const char *inside = escaped(arena, text, "'\\");
    return arena_format(arena, "%s'%s'", text_equal(inside, text) ? "" : "$", inside);
}
