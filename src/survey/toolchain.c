#include "survey/toolchain.h"

#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "survey/parts.h"

static const char *const usual[] = {"python3", "node", "rustc", "cc", "bash"};

const struct toolchain *view_toolchain(const struct view *view, const char *name) {
    FOR_EACH (toolchain, view->toolchains)
        if (text_equal(toolchain->name, name))
            return toolchain;
    return NULL;
}

static void find(struct view *view, const char *name) {
    struct arena *arena = &view->arena;
    struct toolchain found = {.name = name};
    for (const char *at = view->caller_path; !found.program && *(at += strspn(at, ":"));) {
        const char *dir = arena_slice(arena, at, strcspn(at, ":"));
        const char *path = path_join(arena, dir, name);
        at += strlen(dir);
        if (view_reaches(view, path, false) && !view_reaches(view, path, true) &&
            access(path, X_OK) == 0)
            found.program = path;
    }
    if (!found.program)
        found.problem = arena_format(arena, "%s is not on the PATH; install it", name);
    LIST_ADD(arena, &found.compile_env, "PATH=/usr/local/bin:/usr/bin:/bin");
    LIST_ADD(arena, &view->toolchains, found);
}

void grant_toolchains(struct view *view) {
    FOR_EACH (name, view->commands)
        if (!strchr(*name, '/'))
            find(view, *name);
    for (size_t i = 0; !view->commands.count && i < COUNT(usual); i++)
        find(view, usual[i]);
}
