#include "prefilter.h"

#include "call.h"
#include "encoding.h"

struct probe {
    struct needle needle;
    const char *next; /* Its next place, so that each makes one pass over the text. */
};

static LIST(struct probe) probes;

static void add(struct span text, bool ignores_case) {
    FOR_EACH (probe, probes)
        if (span_equal(probe->needle.text, text))
            return;
    LIST_ADD(&call_arena, &probes, {needle_make(text, ignores_case)});
}

/* Files are searched undecoded, so a literal is also sought as Latin-1 spells it. */
static void add_latin1(struct span text) {
    struct buffer *bytes = call_allocate(sizeof *bytes);
    bytes->limit = span_size(text);
    if (!encoding_encode(ENCODING_LATIN1, text, bytes) && !bytes->failed)
        add(span_of(bytes), false);
}

/* Unicode gives two ASCII letters a third case. */
static void add_other_cases(struct span text) {
    for (; text.at < text.end; text.at++) {
        if (*text.at == 'k' || *text.at == 'K')
            add(span_of_text("\u212a"), false);
        if (*text.at == 's' || *text.at == 'S')
            add(span_of_text("\u017f"), false);
    }
}

void prefilter_prepare(const struct pattern_facts *facts) {
    for (size_t i = 0; i < facts->required.count; i++) {
        struct span text = facts->required.texts[i];
        add(text, facts->ignores_case);
        add_latin1(text);
        if (facts->ignores_case)
            add_other_cases(text);
    }
}

void prefilter_restart(void) {
    FOR_EACH (probe, probes)
        probe->next = NULL;
}

const char *prefilter_next(const char *at, const char *end) {
    const char *nearest = probes.count ? end : at;
    FOR_EACH (probe, probes) {
        if (!probe->next || probe->next < at)
            probe->next = needle_find(&probe->needle, at, end);
        nearest = MIN(nearest, probe->next);
    }
    return nearest;
}
