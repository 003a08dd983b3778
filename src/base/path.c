#include "base/path.h"

#include <string.h>

const char *path_join(struct arena *arena, const char *folder, const char *name) {
    if (*name == '/' || !*folder)
        return arena_text(arena, name);
    size_t length = strlen(folder);
    char *joined = arena_take(arena, length + strlen(name) + 2);
    if (!joined)
        return "";
    char *end = stpcpy(joined, folder);
    if (*name && folder[length - 1] != '/')
        *end++ = '/';
    stpcpy(end, name);
    return joined;
}

const char *path_expand_home(struct arena *arena, const char *home, const char *path) {
    const char *below = path_below("~", path);
    return home && below ? path_join(arena, home, below + strspn(below, "/")) : path;
}

const char *path_tidy(struct arena *arena, const char *absolute) {
    char *tidy = arena_take(arena, strlen(absolute) + 2);
    if (!tidy)
        return "";
    size_t used = 0;
    for (const char *at = absolute; *(at += strspn(at, "/"));) {
        size_t length = strcspn(at, "/");
        if (length == 2 && at[0] == '.' && at[1] == '.') {
            while (used && tidy[--used] != '/')
                continue;
        } else if (length != 1 || at[0] != '.') {
            tidy[used++] = '/';
            memcpy(tidy + used, at, length);
            used += length;
        }
        at += length;
    }
    if (!used)
        tidy[used++] = '/';
    tidy[used] = '\0';
    return tidy;
}

const char *path_parent(struct arena *arena, const char *tidy) {
    const char *slash = strrchr(tidy, '/');
    if (!slash)
        return "";
    return slash == tidy ? "/" : arena_slice(arena, tidy, (size_t)(slash - tidy));
}

const char *path_name(const char *tidy) {
    const char *slash = strrchr(tidy, '/');
    return slash ? slash + 1 : tidy;
}

const char *path_below(const char *folder, const char *path) {
    size_t length = strlen(folder);
    if (strncmp(folder, path, length) != 0)
        return NULL;
    if (!path[length] || (length && folder[length - 1] == '/'))
        return path + length;
    return path[length] == '/' ? path + length + 1 : NULL;
}

static int rank(char byte) {
    if (byte == '/')
        return 1;
    return byte ? (unsigned char)byte + 1 : 0;
}

int path_compare(const char *a, const char *b) {
    for (; *a && *a == *b; a++)
        b++;
    return rank(*a) - rank(*b);
}

text_list path_split_list(struct arena *arena, const char *list) {
    text_list parts = {0};
    while (*(list += strspn(list, ":"))) {
        size_t length = strcspn(list, ":");
        LIST_ADD(arena, &parts, arena_slice(arena, list, length));
        list += length;
    }
    return parts;
}

const char *path_join_list(struct arena *arena, const text_list *parts) {
    size_t size = 1;
    FOR_EACH (part, *parts)
        size += strlen(*part) + 1;
    char *list = arena_take(arena, size), *end = list;
    if (!list)
        return "";
    *end = '\0';
    FOR_EACH (part, *parts)
        end = stpcpy(stpcpy(end, end == list ? "" : ":"), *part);
    return list;
}
