#include "page.h"

#include "call.h"

/* For a caller that names its own limit. */
enum { LARGEST_BUDGET = 512 << 10 };

static size_t offset, limit, budget, counted, shown, result_start;
static bool is_cut;

void page_begin(size_t default_limit) {
    reply_mind_limit();
    offset = call_number("offset", 0);
    limit = call_number("head_limit", default_limit) ?: SIZE_MAX;
    budget = call_has("head_limit") ? LARGEST_BUDGET : REPLY_BUDGET;
}

bool page_admit(void) {
    bool fits = counted++ >= offset && shown < limit && reply.length < budget;
    shown += fits;
    result_start = reply.length;
    return fits;
}

bool page_keep(void) {
    if (reply_fits())
        return true;
    budget = 0;
    if (shown == 1) {
        reply_cut();
        is_cut = true;
    } else {
        reply.length = result_start;
        shown--;
    }
    return false;
}

bool page_keep_context(size_t start) {
    if (reply_fits())
        return true;
    reply.length = start;
    budget = 0;
    is_cut = true;
    return false;
}

bool page_has_overflowed(void) {
    return counted > offset + shown;
}

void page_end(const char *if_none, bool saw_all) {
    if (!counted)
        reply_text(if_none);
    else if (!shown)
        reply_format("offset is past the %zu result%s.", counted, plural(counted));
    reply_set_number("count", shown);
    reply_set_flag("truncated", page_has_overflowed() || is_cut);
    if (saw_all)
        reply_set_number("total", counted);
    if (page_has_overflowed()) {
        reply_set_number("next_offset", offset + shown);
        reply_note("Results %zu-%zu of %s. Narrow the search, or continue with offset=%zu.",
                   offset + 1, offset + shown,
                   saw_all ? arena_format(&call_arena, "%zu", counted) : "more", offset + shown);
    }
    if (is_cut)
        reply_note("The last result, or its context, was cut to fit --max-output.");
}
