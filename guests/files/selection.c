#include "selection.h"

#include "base/path.h"
#include "base/text.h"
#include "call.h"

enum { MAX_CHOICES = 1000, MAX_GLOB_BYTES = 4096 };

/* The first of `stops` that is outside escapes, classes and inner braces; or else the NUL. */
static const char *find_outer(const char *at, const char *stops) {
    for (size_t depth = 0; *at && (depth || !strchr(stops, *at)); at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (*at == '[' && at[1] && strchr(at + 2, ']'))
            at = strchr(at + 2, ']');
        else if (*at == '{' || (*at == '}' && depth))
            depth += *at == '{' ? 1 : -1;
    }
    return at;
}

static text_list expand_braces(const char *glob) {
    text_list pending = {0}, expanded = {0};
    LIST_ADD(&call_arena, &pending, glob);
    for (size_t i = 0; i < pending.count; i++) {
        const char *text = pending.at[i], *open = find_outer(text, "{");
        const char *close = *open ? find_outer(open + 1, "}") : open;
        if (!*close)
            LIST_ADD(&call_arena, &expanded, text);
        for (const char *at = open, *end; *close && at < close; at = end) {
            end = find_outer(at + 1, ",}");
            LIST_ADD(&call_arena, &pending,
                     arena_format(&call_arena, "%.*s%.*s%s", (int)(open - text), text,
                                  (int)(end - at - 1), at + 1, close + 1));
        }
        if (pending.count > MAX_CHOICES)
            reply_fail("The glob's braces make more than %d patterns; use fewer.", MAX_CHOICES);
    }
    return expanded;
}

static void add_pattern(struct selection *selection, const char *pattern, bool is_unwanted) {
    struct span text = span_of_text(pattern + (text_starts(pattern, "./") ? 1 : 0));
    if (text.end > text.at && text.end[-1] == '/')
        text = span_of_text(arena_format(
            &call_arena, "%s%s**", strchr(text.at, '/') + 1 == text.end ? "**/" : "", text.at));
    LIST_ADD(&call_arena, is_unwanted ? &selection->unwanted : &selection->wanted,
             wildcard_compile(text, true));
}

static void add_part_below(struct selection *selection, const char *pattern, bool is_unwanted,
                           const struct location *folder) {
    const char *below = path_below(*pattern == '/' ? folder->tidy : folder->shown, pattern);
    /* With its slash, which anchors it. */
    if (below && *below)
        add_pattern(selection, below - 1, is_unwanted);
}

void selection_add(struct selection *selection, const char *glob, const struct location *folder) {
    if (strlen(glob) > MAX_GLOB_BYTES)
        reply_fail("The glob is longer than %d bytes.", MAX_GLOB_BYTES);
    bool is_unwanted = *glob == '!';
    text_list patterns = expand_braces(glob + is_unwanted);
    FOR_EACH (pattern, patterns) {
        add_pattern(selection, *pattern, is_unwanted);
        if (folder)
            add_part_below(selection, location_expand_home(*pattern), is_unwanted, folder);
    }
}

bool selection_admits(const struct selection *selection, struct trail path, bool is_folder) {
    FOR_EACH (wildcard, selection->unwanted)
        if (wildcard_matches(wildcard, path))
            return false;
    FOR_EACH (wildcard, selection->wanted)
        if ((is_folder ? wildcard_may_match_below : wildcard_matches)(wildcard, path))
            return true;
    return !selection->wanted.count;
}
