#include "excerpt.h"

#include "call.h"
#include "encoding.h"

enum { LONGEST_WHOLE_LINE = 500, BYTES_BEFORE = 100, BYTES_AFTER = 200 };

static const char *character_start(struct span line, const char *at) {
    for (int i = 1; i < MAX_CHARACTER_BYTES && at > line.at && at < line.end; i++)
        at -= encoding_continues(*at);
    return at;
}

const char *excerpt_put(struct span line, const char *focus) {
    struct span window = line;
    if (span_size(line) > LONGEST_WHOLE_LINE) {
        window.at = character_start(line, focus - MIN(focus - line.at, BYTES_BEFORE));
        window.end = character_start(line, focus + MIN(line.end - focus, BYTES_AFTER));
    }
    if (window.at > line.at)
        reply_format("[column %zu] …",
                     encoding_count_characters((struct span){line.at, window.at}) + 1);
    span_put(&reply, window);
    reply_text(window.end < line.end ? "…\n" : "\n");
    return window.end;
}
