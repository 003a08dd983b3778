#include "policy/url_block.h"

#include <fnmatch.h>

#include "base/text.h"
#include "policy/url.h"

enum { MAX_STEPS_BACK = 32 };

/* Sets `*out` to the path as a lenient server reads it: unescaped, with no empty or dot segments or
 * ;parameters. Returns whether it is under `pattern` at its end or on its way there. */
static bool walk(struct arena *arena, const char *path, const char *pattern, const char **out) {
    char *walked = arena_take(arena, strlen(path) + sizeof "/"), *end = walked;
    *out = "";
    if (!walked)
        return true;
    *end = '\0';
    int flags = FNM_LEADING_DIR | FNM_CASEFOLD, steps_back = 0;
    while (*(path += strspn(path, "/\\"))) {
        const char *segment = url_unescape(arena, path, strcspn(path, "/\\;"));
        path += strcspn(path, "/\\");
        if (text_equal(segment, "..")) {
            if (pattern && (++steps_back > MAX_STEPS_BACK || !fnmatch(pattern, walked, flags)))
                return true;
            end = end > walked ? strrchr(walked, '/') : walked;
            *end = '\0';
        } else if (*segment && !text_equal(segment, ".")) {
            end = stpcpy(stpcpy(end, "/"), segment);
        }
    }
    *out = walked;
    return arena->failed || (pattern && !fnmatch(pattern, walked, flags));
}

/* Only "*" is special. A last "/" and "*" add nothing, since all under a path is blocked with it.
 */
static const char *as_pattern(struct arena *arena, const char *path) {
    size_t length = strlen(path);
    while (length >= 2 && path[length - 2] == '/' && path[length - 1] == '*')
        length -= 2;
    char *pattern = arena_take(arena, length * 2 + 1), *end = pattern;
    if (!pattern)
        return "";
    for (size_t i = 0; i < length; i++) {
        if (strchr("?[\\", path[i]))
            *end++ = '\\';
        *end++ = path[i];
    }
    *end = '\0';
    return pattern;
}

const char *url_block_parse(struct arena *arena, const char *text, struct url_block *out) {
    *out = (struct url_block){.place = {.text = text, .first_port = 1, .last_port = UINT16_MAX}};
    const char *separator = strstr(text, "://");
    const char *place = separator && separator < strchr(text, '/') ? separator + 3 : text;
    if (strpbrk(place, "?#"))
        return "it is matched against the host and the path, so leave out the query and fragment";
    size_t length = strcspn(place, "/");
    const char *path;
    walk(arena, place + length, NULL, &path);
    out->path = as_pattern(arena, path);
    return host_rule_parse_place(arena, arena_slice(arena, place, length), &out->place);
}

/* Every spelling of the loopback is one host. */
bool url_block_has_host(const struct url_block *block, const struct target *target) {
    const struct host_rule *place = &block->place;
    bool is_alias = host_rule_names_loopback(place) && host_is_loopback(&target->host) &&
                    (!*target->host.name || text_equal(target->host.name, "localhost"));
    return host_rule_has_place(place, is_alias ? &place->host : &target->host, target->port);
}

/* Some servers undo escapes before they split the path, or do so twice. */
bool url_block_has_path(const struct url_block *block, const char *path) {
    SCRATCH_ARENA(arena);
    const char *walked;
    return !*block->path || walk(&arena, path, block->path, &walked) ||
           walk(&arena, url_unescape(&arena, path, strlen(path)), block->path, &walked);
}
