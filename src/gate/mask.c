#include "gate/mask.h"

#include <string.h>

#include "gate/spelling.h"

static struct arena storage;
static text_list needles;
static size_t longest;
static bool holds_odd_bytes; /* Some needle has a space, or a byte beyond ASCII. */

/* Needles and what is searched are both in lower case. */
static void lower_case(char *data, size_t size) {
    for (size_t i = 0; i < size; i++)
        data[i] = (char)(data[i] >= 'A' && data[i] <= 'Z' ? data[i] + ('a' - 'A') : data[i]);
}

static void add_needle(const char *text) {
    char *needle = (char *)arena_text(&storage, text);
    lower_case(needle, strlen(needle));
    if (!*needle || list_has(&needles, needle))
        return;
    LIST_ADD(&storage, &needles, needle);
    longest = spelling_longest(needle) > longest ? spelling_longest(needle) : longest;
    for (; *needle; needle++)
        holds_odd_bytes |= *needle == ' ' || (unsigned char)*needle > '~';
}

static void add_in_both_alphabets(const char *base64, size_t size) {
    char *for_urls = (char *)arena_slice(&storage, base64, size);
    for (char *at = for_urls; (at = strpbrk(at, "+/"));)
        *at = *at == '+' ? '-' : '_';
    add_needle(for_urls);
    add_needle(arena_slice(&storage, base64, size));
}

bool mask_add(const char *value) {
    add_needle(value);
    /* In base64 it looks one of three ways, but for the letters that its neighbours share. */
    for (int before = 0; before < 3; before++) {
        const char *encoded =
            spelling_base64(&storage, arena_format(&storage, "%*s%s", before, "", value));
        size_t first = ((size_t)before * 8 + 5) / 6, end = ((size_t)before + strlen(value)) * 8 / 6;
        if (!storage.failed)
            add_in_both_alphabets(encoded + first, end - first);
    }
    return !storage.failed;
}

/* The stars go to a copy, since they would hide a secret that overlaps the one found. */
static void mask_copy(const char *data, size_t size, char *copy) {
    FOR_EACH (needle, needles) {
        size_t plain = spelling_plain_start(*needle);
        for (size_t from = 0; from < size; from++) {
            const char *at = memmem(data + from, size - from, *needle, plain);
            if (!at)
                break;
            from = (size_t)(at - data);
            memset(copy + from, '*', spelling_measure(*needle, at, size - from));
        }
    }
}

void mask_text(char *data, size_t size) {
    SCRATCH_ARENA(arena);
    char *original = size ? arena_take(&arena, size) : NULL;
    if (original) {
        lower_case(memcpy(original, data, size), size);
        mask_copy(original, size, data);
    } else if (size) {
        memset(data, '*', size);
    }
}

/* It goes by the kind of the bytes, not by whether they begin a secret: a guest that has them
 * echoed would see which are held back, and so learn the secret letter by letter. */
static size_t count_undecided(const char *data, size_t size) {
    size_t count = 0;
    while (count < size && count + 1 < longest) {
        unsigned char byte = (unsigned char)data[size - 1 - count];
        if (byte < ' ' || (!holds_odd_bytes && (byte == ' ' || byte > '~')))
            break;
        count++;
    }
    return count;
}

static void move_on(struct buffer *bytes, size_t given, const char *data, size_t size) {
    bytes->limit = SIZE_MAX / 2;
    bytes->length -= given;
    if (bytes->length)
        memmove(bytes->data, bytes->data + given, bytes->length);
    buffer_put(bytes, data, size);
}

struct reader masker_take(struct masker *masker, const char *data, size_t size, bool is_last) {
    struct buffer *bytes = &masker->bytes, *masked = &masker->masked;
    move_on(bytes, masker->given, data, size);
    move_on(masked, masker->given, data, size);
    masker->given = 0;
    if (bytes->failed || masked->failed)
        return (struct reader){.failed = true};
    if (size)
        lower_case(bytes->data + bytes->length - size, size);
    mask_copy(bytes->data, bytes->length, masked->data);
    masker->given = bytes->length - (is_last ? 0 : count_undecided(bytes->data, bytes->length));
    return (struct reader){masked->data, masker->given};
}

void masker_free(struct masker *masker) {
    buffer_free(&masker->bytes);
    buffer_free(&masker->masked);
}
