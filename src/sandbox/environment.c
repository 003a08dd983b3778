#include "sandbox/environment.h"

#include "base/path.h"
#include "base/text.h"

static const char *native_path(struct view *view) {
    text_list dirs = {0};
    FOR_EACH (dir, view->path)
        if (dir->is_shown)
            LIST_ADD(&view->arena, &dirs, dir->path);
    return arena_format(&view->arena, "PATH=%s", path_join_list(&view->arena, &dirs));
}

text_list environment_for_native(struct view *view) {
    text_list variables = {0};
    LIST_ADD(&view->arena, &variables, native_path(view));
    LIST_ADD(&view->arena, &variables, arena_format(&view->arena, "HOME=%s", view->own.home));
    LIST_ADD(&view->arena, &variables, "LANG=C.UTF-8");
    environment_merge(&view->arena, &variables, &view->own_env);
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
