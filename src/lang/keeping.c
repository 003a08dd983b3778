#include "lang/keeping.h"

#include <sodium/utils.h>

#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"

enum { MAX_FIGURES = 16, MAX_FIGURE_SIZE = 4 << 20 };

hutch_status keeping_give_up(const hutch_sandbox *sandbox, const hutch_call *call,
                             const struct limits *limits, hutch_result **out, hutch_error *err) {
    struct result *result = result_new(sandbox);
    if (!result)
        return error_no_memory(err);
    result->exchange.report.outcome =
        atomic_load(&call->cancelled) ? HUTCH_CANCELLED : HUTCH_TIMEOUT;
    result_take_report(result, &result->exchange, limits, "");
    result_notice(result, "the snippet did not run: another keep_state call was still running");
    result_seal(result, false);
    result->shown.step = "run";
    result->shown.state = "kept";
    *out = &result->shown;
    return HUTCH_OK;
}

static const char *base64_of(struct arena *arena, const struct buffer *bytes) {
    size_t size = sodium_base64_encoded_len(bytes->length, sodium_base64_VARIANT_ORIGINAL);
    char *text = arena_take(arena, size);
    return text ? sodium_bin2base64(text, size, (const unsigned char *)bytes->data, bytes->length,
                                    sodium_base64_VARIANT_ORIGINAL)
                : "";
}

/* The interpreter leaves them as 1.png, 2.png and so on. */
static void take_figures(const struct places *places, struct result *result) {
    struct arena *arena = &result->arena;
    LIST(hutch_image) images = {0};
    bool left_out = false;
    for (int number = 1; number <= MAX_FIGURES + 1; number++) {
        SCOPED(buffer_free) struct buffer png = {.limit = MAX_FIGURE_SIZE};
        bool whole = places_read_scratch(places, arena_format(arena, "%d.png", number), &png);
        if (!whole && !png.length)
            break;
        if (whole && number <= MAX_FIGURES && text_starts(png.data, "\x89PNG\r\n\x1a\n"))
            LIST_ADD(arena, &images, (hutch_image){"image/png", base64_of(arena, &png)});
        else
            left_out = true;
    }
    if (left_out)
        result_notice(result, "figures were left out: a call returns at most 16, each a PNG of at "
                              "most 4 MiB; save the others as files");
    result->shown.images = images.at;
    result->shown.image_count = images.count;
}

static void tell_of_state(struct keeping *keeping, struct result *result) {
    uint64_t residence = result->exchange.report.residence;
    /* Init did not begin the call, so all is as it was. */
    if (residence == RESIDENT_UNTOUCHED) {
        result->shown.state = "kept";
        return;
    }
    if (keeping->has_state && residence == RESIDENT_STARTED)
        result_notice(result, "the interpreter had ended since the last keep_state call, so this "
                              "one began with no variables");
    keeping->has_state = residence != RESIDENT_GONE;
    result->shown.state = keeping->has_state ? "kept" : "lost";
    if (!keeping->has_state)
        result_notice(result, "the state was lost; the next keep_state call begins afresh");
    else if (result->shown.status != HUTCH_EXITED)
        result_notice(result, "the call was interrupted, and the state survived");
}

void keeping_end_turn(struct keeping *keeping, const struct places *places, struct result *result) {
    if (result) {
        tell_of_state(keeping, result);
        take_figures(places, result);
    }
    atomic_flag_clear(&keeping->in_use);
}
