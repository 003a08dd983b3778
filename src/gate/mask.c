#include "gate/mask.h"

#include <string.h>

#include "gate/spelling.h"

static struct arena storage;
static text_list needles;
static size_t longest;
static bool holds_odd_bytes; /* Some needle has a space, or a byte beyond ASCII. */

static void add_needle(const char *needle) {
    if (!*needle || list_has(&needles, needle))
        return;
    LIST_ADD(&storage, &needles, needle);
    longest = strlen(needle) > longest ? strlen(needle) : longest;
    for (; *needle; needle++)
        holds_odd_bytes |= *needle == ' ' || (unsigned char)*needle > '~';
}

bool mask_add(const char *value) {
    add_needle(arena_text(&storage, value));
    add_needle(spelling_in_url(&storage, value));
    add_needle(spelling_in_json(&storage, value, false));
    add_needle(spelling_in_json(&storage, value, true));
    /* In base64 it looks one of three ways, but for the letters that its neighbours share. */
    for (int before = 0; before < 3; before++) {
        const char *encoded =
            spelling_base64(&storage, arena_format(&storage, "%*s%s", before, "", value));
        size_t first = ((size_t)before * 8 + 5) / 6, end = ((size_t)before + strlen(value)) * 8 / 6;
        if (!storage.failed)
            add_needle(arena_slice(&storage, encoded + first, end - first));
    }
    return !storage.failed;
}

void mask_text(char *data, size_t size) {
    FOR_EACH (needle, needles) {
        size_t length = strlen(*needle);
        for (char *at = data;
             size && (at = memmem(at, size - (size_t)(at - data), *needle, length));)
            at = (char *)memset(at, '*', length) + length;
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

struct reader masker_take(struct masker *masker, const char *data, size_t size, bool is_last) {
    struct buffer *bytes = &masker->bytes;
    bytes->limit = SIZE_MAX / 2;
    bytes->length -= masker->given;
    if (bytes->length)
        memmove(bytes->data, bytes->data + masker->given, bytes->length);
    buffer_put(bytes, data, size);
    mask_text(bytes->data, bytes->length);
    masker->given = bytes->length - (is_last ? 0 : count_undecided(bytes->data, bytes->length));
    return (struct reader){bytes->data, bytes->failed ? 0 : masker->given, bytes->failed};
}

void masker_free(struct masker *masker) {
    buffer_free(&masker->bytes);
}
