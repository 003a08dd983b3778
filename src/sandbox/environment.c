#include "sandbox/environment.h"

#include "base/path.h"
#include "base/text.h"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

text_list environment_split_path(struct arena *arena, const char *path) {
    text_list dirs = {0};
    while (*(path += strspn(path, ":"))) {
        size_t length = strcspn(path, ":");
        LIST_ADD(arena, &dirs, arena_slice(arena, path, length));
        path += length;
    }
    return dirs;
}

/* The caller's folders keep their order, so a granted toolchain is found as it is outside. */
static const char *native_path(struct view *view) {
    struct arena *arena = &view->arena;
    text_list callers = environment_split_path(arena, view->caller_path);
    text_list usual = environment_split_path(arena, SYSTEM_PATH), kept = {0};
    FOR_EACH (dir, callers)
        if (view_grant_at(view, *dir) && !list_has(&kept, *dir))
            LIST_ADD(arena, &kept, *dir);
    FOR_EACH (dir, usual)
        if (!list_has(&kept, *dir))
            LIST_ADD(arena, &kept, *dir);
    const char *joined = "PATH";
    FOR_EACH (dir, kept)
        joined = arena_format(arena, "%s%c%s", joined, dir == kept.at ? '=' : ':', *dir);
    return joined;
}

text_list environment_for_native(struct view *view) {
    text_list variables = {0};
    LIST_ADD(&view->arena, &variables, native_path(view));
    LIST_ADD(&view->arena, &variables, "HOME=" PRIVATE_HOME);
    LIST_ADD(&view->arena, &variables, "LANG=C.UTF-8");
    environment_merge(&view->arena, &variables, &view->trust_env);
    return variables;
}

static const char **find(const text_list *variables, const char *name, size_t length) {
    FOR_EACH (variable, *variables)
        if (strncmp(*variable, name, length) == 0 && (*variable)[length] == '=')
            return variable;
    return NULL;
}

void environment_merge(struct arena *arena, text_list *into, const text_list *variables) {
    FOR_EACH (variable, *variables) {
        const char **earlier = find(into, *variable, strcspn(*variable, "="));
        if (earlier)
            *earlier = *variable;
        else
            LIST_ADD(arena, into, *variable);
    }
}

const char *environment_get(const text_list *variables, const char *name) {
    const char **found = find(variables, name, strlen(name));
    return found ? *found + strlen(name) + 1 : NULL;
}
