#include "stage/open_file.h"

#include <fcntl.h>
#include <limits.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "layer/scan.h"
#include "policy/policy.h"
#include "stage/lookup.h"

static bool is_hidden_by_folder(const struct store *store, const char *path) {
    SCRATCH_ARENA(arena);
    while (*(path = path_parent(&arena, path))) {
        mode_t type = tree_type(store->layer, path);
        if (type && (!S_ISDIR(type) || layer_is_opaque(store, path)))
            return true;
    }
    return false;
}

/* The path below the work dir, if the stage has a word to say about it; otherwise NULL. */
static const char *staged_path(struct store *store, const char *path) {
    const char *below = path_below(store->work_dir, path);
    return below && *below && (tree_type(store->layer, below) || is_hidden_by_folder(store, below))
               ? below
               : NULL;
}

hutch_status stage_open_file(struct store *store, const char *path, int *fd, hutch_error *err) {
    char here[PATH_MAX];
    const char *staged = NULL;
    if (store && getcwd(here, sizeof here)) {
        staged = staged_path(store, path_tidy(&store->arena, path_join(&store->arena, here, path)));
        if (!staged)
            staged = staged_path(store, file_resolve(&store->arena, here, path, NULL));
    }
    if (staged && !S_ISREG(tree_type(store->layer, staged)))
        return error_set(err, HUTCH_INVALID,
                         "cannot read %s: the stage '%s' has deleted it, or put a link or a folder "
                         "in its way",
                         path, store->name);
    *fd = staged ? tree_open(store->layer, staged, O_RDONLY) : open(path, O_RDONLY | O_CLOEXEC);
    return *fd < 0 ? error_set(err, HUTCH_INVALID, "cannot read %s: %m; name a file", path)
                   : HUTCH_OK;
}

hutch_status hutch_stage_open_file(const hutch_policy *policy, const char *path, int *fd,
                                   hutch_error *err) {
    SCOPED(store_close) struct store store = NO_STORE;
    /* A stage that is not made yet has changed nothing; of any other fault, its sandbox tells. */
    bool is_staged = policy->stage &&
                     stage_look_up(&(hutch_stage_request){policy->stage}, &store, NULL) == HUTCH_OK;
    return stage_open_file(is_staged ? &store : NULL, path, fd, err);
}
