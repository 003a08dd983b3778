#include "sandbox/preopens.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "sandbox/sandbox.h"

static void add(struct arena *arena, text_list *preopens, const char *name, const char *path) {
    for (size_t i = 0; i < preopens->count; i += 2)
        if (text_equal(preopens->at[i], name))
            return;
    LIST_ADD(arena, preopens, name);
    LIST_ADD(arena, preopens, path);
}

text_list preopens_list(const hutch_sandbox *sandbox, struct arena *arena) {
    const struct view *view = &sandbox->view;
    text_list preopens = {0};
    add(arena, &preopens, "/", sandbox_current_dir(sandbox));
    /* wasi-libc drops a path's leading slash, so a directory named /app would also capture the
     * relative path app/main.py. */
    const char *work_dir = view->work_dir;
    if (work_dir && access(path_join(arena, work_dir, work_dir + 1), F_OK) < 0)
        add(arena, &preopens, work_dir, work_dir);
    FOR_EACH (grant, view->grants) {
        if (grant->origin < GRANT_NAMED || S_ISSOCK(grant->type) ||
            (work_dir && path_below(work_dir, grant->guest)))
            continue;
        /* WASI hands over only directories. A file's folder in the jail holds only what is granted.
         */
        const char *dir = S_ISDIR(grant->type) ? grant->guest : path_parent(arena, grant->guest);
        add(arena, &preopens, dir, dir);
    }
    return preopens;
}

const char *preopens_translate(const text_list *preopens, struct arena *arena, const char *path) {
    const char *translated = path;
    size_t longest = 0;
    for (size_t i = 0; i + 1 < preopens->count; i += 2) {
        const char *below = path_below(preopens->at[i], path);
        if (below && strlen(preopens->at[i]) > longest) {
            longest = strlen(preopens->at[i]);
            translated = path_join(arena, preopens->at[i + 1], below);
        }
    }
    return translated;
}
