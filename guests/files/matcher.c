#include "matcher.h"

#include <pcre2.h>

#include "call.h"
#include "prefilter.h"

enum {
    SHORT_TEXT_BYTES = 1000,
    STEPS_IN_SHORT_TEXT = 1000 * 1000,
    STEPS_IN_LONG_TEXT = 20 * 1000 * 1000,
    STEPS_PER_BYTE = 20,
    BYTES_PER_STEP = 8,
    HEAP_KIB = 64 << 10,
};

/* PCRE2 counts steps afresh at each starting place, which bounds nothing in a long text. There a
 * slower copy of the pattern, which reports every step, runs against one allowance. */
struct engine {
    pcre2_code *code;
    pcre2_match_context *limits;
};

static struct {
    const char *pattern;
    uint32_t options;
    bool is_plain;
    struct needle plain;
    struct engine quick, metered;
    pcre2_match_data *found;
    int64_t steps_left;
    size_t last_position;
} matcher;

static int charge_step(pcre2_callout_block *step, void *unused) {
    (void)unused;
    size_t here = step->current_position, last = matcher.last_position;
    matcher.last_position = here;
    matcher.steps_left -= 1 + (here > last ? here - last : 0) / BYTES_PER_STEP;
    return matcher.steps_left < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static struct engine compile(uint32_t options, uint32_t step_limit) {
    int error;
    size_t offset;
    struct engine engine = {pcre2_compile((PCRE2_SPTR)matcher.pattern, PCRE2_ZERO_TERMINATED,
                                          matcher.options | options, &error, &offset, NULL),
                            pcre2_match_context_create(NULL)};
    if (!engine.code && !options) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(error, message, sizeof message);
        reply_fail("The pattern is not a valid regular expression: %s, at byte %zu. To match one "
                   "of ()[]{}.*+?|^$\\ itself, put a backslash before it.",
                   message, offset);
    }
    if (!engine.limits)
        reply_fail("The pattern does not fit in memory; raise --max-memory.");
    pcre2_set_match_limit(engine.limits, step_limit);
    pcre2_set_heap_limit(engine.limits, HEAP_KIB);
    return engine;
}

void matcher_prepare(const char *pattern, bool ignores_case, bool is_multiline) {
    struct span text = span_of_text(pattern);
    matcher.pattern = pattern;
    matcher.options = PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C |
                      (ignores_case ? PCRE2_CASELESS : 0) | (is_multiline ? PCRE2_DOTALL : 0);
    matcher.is_plain = !ignores_case && !strpbrk(pattern, "\\^$.[|()?*+{\r\n") &&
                       scan_non_ascii(text.at, text.end) == text.end;
    if (matcher.is_plain) {
        matcher.plain = needle_make(text, false);
        prefilter_prepare(&(struct pattern_facts){.required = {{text}, 1}});
        return;
    }
    matcher.quick = compile(0, STEPS_IN_SHORT_TEXT);
    matcher.found = pcre2_match_data_create(1, NULL);
    struct pattern_facts facts = literals_of(pattern, ignores_case);
    if (facts.needs_newline && !is_multiline)
        reply_fail("The pattern holds a line break, so it matches no single line. Set multiline.");
    prefilter_prepare(&facts);
}

bool matcher_is_plain(void) {
    return matcher.is_plain;
}

static const struct engine *engine_for(struct span text, const char *from) {
    if (text.end - from <= SHORT_TEXT_BYTES)
        return &matcher.quick;
    if (!matcher.metered.limits) {
        matcher.metered = compile(PCRE2_AUTO_CALLOUT, STEPS_IN_LONG_TEXT);
        pcre2_set_callout(matcher.metered.limits, charge_step, NULL);
    }
    matcher.steps_left = STEPS_IN_LONG_TEXT + (int64_t)STEPS_PER_BYTE * (text.end - from);
    matcher.last_position = (size_t)(from - text.at);
    /* The reports can make a huge pattern too large to compile. */
    return matcher.metered.code ? &matcher.metered : &matcher.quick;
}

enum match_outcome matcher_find(struct span text, const char *from, struct span *match) {
    if (matcher.is_plain) {
        const char *at = needle_find(&matcher.plain, from, text.end);
        if (at == text.end)
            return MATCH_NONE;
        *match = (struct span){at, at + span_size(matcher.plain.text)};
        return MATCH_FOUND;
    }
    const struct engine *engine = engine_for(text, from);
    int outcome =
        pcre2_match(engine->code, (PCRE2_SPTR)text.at, span_size(text), (size_t)(from - text.at),
                    PCRE2_NO_UTF_CHECK, matcher.found, engine->limits);
    if (outcome < 0)
        return outcome == PCRE2_ERROR_NOMATCH ? MATCH_NONE : MATCH_TOO_COSTLY;
    const size_t *bounds = pcre2_get_ovector_pointer(matcher.found);
    *match = (struct span){text.at + bounds[0], text.at + bounds[1]};
    return MATCH_FOUND;
}
