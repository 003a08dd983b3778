#include "layer/session.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "layer/bases.h"

/* Every guarded repository has a guard of that name beside its index. */
static text_list find_indexes(struct arena *arena, const struct view *view) {
    text_list indexes = {0};
    FOR_EACH (guard, view->guards) {
        const char *below = path_below(view->work_dir, guard->host);
        if (!below || !text_equal(path_name(below), "commondir"))
            continue;
        const char *index = path_join(arena, path_parent(arena, below), "index");
        if (!list_has(&indexes, index))
            LIST_ADD(arena, &indexes, index);
    }
    return indexes;
}

static hutch_status begin(struct store *store, const struct view *view, hutch_error *err) {
    TRY(store_make(view->stage, view->work_dir, err));
    TRY(store_open(store, view->stage, err));
    if (!text_equal(store->work_dir, view->work_dir))
        return error_set(err, HUTCH_INVALID,
                         "the stage '%s' belongs to %s; choose another name, or run 'hutch stage "
                         "discard %s'",
                         store->name, store->work_dir, store->name);
    TRY(store_lock(store, err));
    TRY(store_require_whole(store, err));
    TRY(store_require_work_dir(store, err));
    /* A layer that is past the limits must still open, so that it can be mended. */
    hutch_status settled = bases_settle(store, err);
    if (settled != HUTCH_OK && settled != HUTCH_LIMIT)
        return settled;
    /* The kernel mounts a layer that it never synced only with a fresh scratch folder. */
    struct stat work;
    if (fstat(store->work, &work) < 0 || fchmod(store->layer, work.st_mode & 07777) < 0 ||
        !tree_remove(store->folder, STAGE_SCRATCH) ||
        mkdirat(store->folder, STAGE_SCRATCH, 0700) < 0)
        return store_fail(store, "write in", store->path, err);
    text_list indexes = find_indexes(&store->arena, view);
    return settled == HUTCH_OK ? bases_begin(store, &indexes, err) : HUTCH_OK;
}

hutch_status layer_begin_session(struct store *store, const struct view *view, hutch_error *err) {
    hutch_status status = begin(store, view, err);
    if (status != HUTCH_OK)
        store_close(store);
    return status;
}

void layer_end_session(struct store *store) {
    if (store_is_held(store))
        bases_settle(store, NULL);
    store_close(store);
}
