#include "git/layout.h"

#include "base/path.h"
#include "base/text.h"

/* No hook's name has a dot, and those of git's samples and of what was moved aside do. */
bool git_is_hook_name(const char *name) {
    return !strchr(name, '.');
}

const char *git_pointer_parse(struct arena *arena, const char *text, size_t size,
                              const char *prefix) {
    if (!size)
        return NULL;
    while (size && (text[size - 1] == '\n' || text[size - 1] == '\r'))
        size--;
    const char *line = arena_slice(arena, text, size);
    return text_starts(line, prefix) ? line + strlen(prefix) : NULL;
}

/* After a name, which may be a link, ".." could lead anywhere. */
const char *git_path_follow(struct arena *arena, const char *from, const char *path) {
    const char *rest = path;
    while (text_starts(rest, "../"))
        rest += strlen("../");
    if (!text_equal(rest, "..") && strstr(arena_format(arena, "/%s/", rest), "/../"))
        return NULL;
    return path_tidy(arena, path_join(arena, from, path));
}

const char *git_status_hook_of(struct arena *arena, const struct git_entry *entry) {
    if (!text_equal(entry->name, "core.hookspath") || strchr("/~", *entry->value))
        return NULL;
    return path_join(arena, entry->value, "post-index-change");
}

const char *git_path_within_repository(const char *path) {
    for (const char *end; *path; path = end + (*end != '\0')) {
        end = strchrnul(path, '/');
        if (path_below(".git", path))
            return end + (*end != '\0');
    }
    return NULL;
}
