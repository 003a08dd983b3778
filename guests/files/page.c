#include "page.h"

#include "call.h"

/* For a caller that names its own limit. */
enum { LARGEST_BUDGET = 512 << 10 };

static size_t offset, limit, budget, counted, shown;

void page_begin(size_t default_limit) {
    offset = call_number("offset", 0);
    limit = call_number("head_limit", default_limit) ?: SIZE_MAX;
    budget = call_has("head_limit") ? LARGEST_BUDGET : REPLY_BUDGET;
}

bool page_admit(void) {
    bool fits = counted++ >= offset && shown < limit && reply.length < budget;
    shown += fits;
    return fits;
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
    reply_set_flag("truncated", page_has_overflowed());
    if (saw_all)
        reply_set_number("total", counted);
    if (!page_has_overflowed())
        return;
    reply_set_number("next_offset", offset + shown);
    reply_note("Results %zu-%zu of %s. Narrow the search, or continue with offset=%zu.", offset + 1,
               offset + shown, saw_all ? arena_format(&call_arena, "%zu", counted) : "more",
               offset + shown);
}
