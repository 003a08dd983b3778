#include "sandbox/preopens.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/look.h"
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

/* wasi-libc drops a path's leading slash, so a directory named /app also captures the relative path
 * app/main.py. */
static bool shadows_entry(const struct view *view, struct arena *arena, const char *name) {
    const char *entry =
        view->work_dir && path_has_name(name) ? path_join(arena, view->work_dir, name + 1) : "";
    return look_access(arena, entry, F_OK) && !text_equal(entry, view_host_path(view, arena, name));
}

text_list preopens_list(const hutch_sandbox *sandbox, struct result *result) {
    struct arena *arena = &result->arena;
    const struct view *view = &sandbox->view;
    const char *work_dir = view->work_dir;
    text_list preopens = {0};
    add(arena, &preopens, "/", sandbox_current_dir(sandbox));
    if (work_dir && !shadows_entry(view, arena, work_dir))
        add(arena, &preopens, work_dir, work_dir);
    FOR_EACH (grant, view->grants) {
        if (grant->origin < GRANT_NAMED || S_ISSOCK(grant->type) ||
            (work_dir && !grant->wasm_name && path_below(work_dir, grant->guest)))
            continue;
        /* WASI hands over only directories. In the jail, a file's folder holds only what is
         * granted. */
        const char *dir = S_ISDIR(grant->type) ? grant->guest : path_parent(arena, grant->guest);
        const char *name = grant->wasm_name ? grant->wasm_name : dir;
        if (!shadows_entry(view, arena, name))
            add(arena, &preopens, name, dir);
        else
            result_notice(result,
                          arena_format(arena,
                                       "the module cannot see %s, since for Wasm %s is that entry "
                                       "of the work dir; give it another name with --map-dir",
                                       grant->host, name));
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
