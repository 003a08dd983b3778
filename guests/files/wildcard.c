#include "wildcard.h"

#include <fnmatch.h>
#include <locale.h>

#include "base/text.h"
#include "call.h"

#define SPECIALS "*?[]\\"

struct segment {
    const char *text;
    enum { SEGMENT_PLAIN, SEGMENT_ONE_STAR, SEGMENT_COMPLEX, SEGMENT_ANY_FOLDERS } kind;
    size_t size, head, tail; /* The last two count the plain bytes at either end. */
    bool may_be_literal;
};

static struct segment segment_of(const char *text, bool may_be_literal) {
    struct segment segment = {text, SEGMENT_PLAIN, strlen(text), strcspn(text, SPECIALS),
                              .may_be_literal = may_be_literal};
    if (segment.head == segment.size)
        return segment;
    while (!strchr(SPECIALS, text[segment.size - segment.tail - 1]))
        segment.tail++;
    bool has_one_star =
        segment.head + segment.tail + 1 == segment.size && text[segment.head] == '*';
    segment.kind = has_one_star ? SEGMENT_ONE_STAR : SEGMENT_COMPLEX;
    /* So that ? and [...] take a character, not a byte. */
    static bool has_locale;
    if (!has_one_star && !has_locale)
        has_locale = setlocale(LC_CTYPE, "C.UTF-8");
    return segment;
}

struct wildcard wildcard_compile(struct span pattern, bool may_be_literal) {
    size_t slashes = 0;
    for (const char *at = pattern.at; at < pattern.end; at++)
        slashes += *at == '/';
    struct wildcard wildcard = {call_allocate((slashes + 2) * sizeof(struct segment)), 0, slashes};
    char *rest = memcpy(call_allocate(span_size(pattern) + 1), pattern.at, span_size(pattern));
    bool ends_open = false;
    for (const char *name; (name = strsep(&rest, "/"));) {
        if (!*name)
            continue;
        ends_open = slashes && text_equal(name, "**");
        wildcard.segments[wildcard.count++] = ends_open
                                                  ? (struct segment){.kind = SEGMENT_ANY_FOLDERS}
                                                  : segment_of(name, may_be_literal);
    }
    /* A last ** means what is inside a folder, not the folder. */
    if (ends_open || !wildcard.count)
        wildcard.segments[wildcard.count++] = segment_of(ends_open ? "*" : "", false);
    if (wildcard.count == 2 && wildcard.segments->kind == SEGMENT_ANY_FOLDERS)
        return (struct wildcard){wildcard.segments + 1, 1, false};
    return wildcard;
}

static bool segment_matches(const struct segment *segment, struct span name) {
    size_t size = span_size(name), tail = segment->tail;
    if (segment->kind == SEGMENT_PLAIN ? size != segment->size : size < segment->head + tail)
        return false;
    return memcmp(name.at, segment->text, segment->head) == 0 &&
           memcmp(name.end - tail, segment->text + segment->size - tail, tail) == 0 &&
           (segment->kind != SEGMENT_COMPLEX || fnmatch(segment->text, name.at, 0) == 0 ||
            (segment->may_be_literal && text_equal(segment->text, name.at)));
}

/* Only the latest ** ever needs to take more names, so the time is at worst quadratic. */
bool wildcard_matches(const struct wildcard *wildcard, struct trail path) {
    const struct segment *segments = wildcard->segments;
    if (!segment_matches(&segments[wildcard->count - 1], path.names[path.count - 1]))
        return false;
    if (!wildcard->is_anchored)
        return true;
    size_t segment = 0, retry_segment = 0, retry_name = 0;
    for (size_t name = 0; name < path.count;) {
        if (segment < wildcard->count && segments[segment].kind == SEGMENT_ANY_FOLDERS) {
            retry_segment = ++segment;
            retry_name = name;
        } else if (segment < wildcard->count &&
                   segment_matches(&segments[segment], path.names[name])) {
            segment++;
            name++;
        } else if (retry_segment) {
            segment = retry_segment;
            name = ++retry_name;
        } else {
            return false;
        }
    }
    return segment == wildcard->count;
}

bool wildcard_may_match_below(const struct wildcard *wildcard, struct trail folder) {
    for (size_t i = 0; wildcard->is_anchored && i < folder.count; i++) {
        if (wildcard->segments[i].kind == SEGMENT_ANY_FOLDERS)
            break;
        if (i + 1 == wildcard->count || !segment_matches(&wildcard->segments[i], folder.names[i]))
            return false;
    }
    return true;
}

unsigned char wildcard_last_byte(const struct wildcard *wildcard) {
    const struct segment *last = &wildcard->segments[wildcard->count - 1];
    bool is_known = last->kind == SEGMENT_PLAIN ? last->size : last->tail;
    return is_known ? (unsigned char)last->text[last->size - 1] : 0;
}
