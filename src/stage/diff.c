/* Reports a stage's changes. */
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "git/layout.h"
#include "stage/history.h"
#include "stage/lookup.h"
#include "stage/patch.h"
#include "stage/rules.h"

/* The .git folder that a change is in, or is; otherwise NULL. */
static const char *repository_of(struct arena *arena, const struct change *change) {
    const char *inside = git_path_within_repository(change->path);
    if (!inside || (!*inside && !S_ISDIR(change->new_mode ? change->new_mode : change->old_mode)))
        return NULL;
    return arena_slice(arena, change->path, (size_t)(inside - change->path) - (*inside != '\0'));
}

static hutch_status report_change(const struct store *store, const struct change *change,
                                  bool in_repository, const hutch_stage_reader *reader,
                                  hutch_error *err) {
    SCOPED(buffer_free) struct buffer text = {.limit = SIZE_MAX / 2};
    hutch_change shown = {.path = change->path,
                          .old_mode = change->old_mode,
                          .new_mode = change->new_mode,
                          .patch = "",
                          .conflict = change->is_conflict,
                          .refusal = change->refusal};
    if (!in_repository || change->refusal)
        TRY(patch_write(store, &text, &shown, err));
    reader->change(reader->context, &shown);
    return HUTCH_OK;
}

hutch_status hutch_stage_diff(const hutch_stage_request *request, const hutch_stage_reader *reader,
                              hutch_error *err) {
    SCOPED(store_close) struct store store = NO_STORE;
    struct changes changes;
    TRY(stage_look_up(request, &store, err));
    TRY(store_require_whole(&store, err));
    TRY(changes_find(&store, request->paths, &changes, err));
    TRY(stage_judge(&store, request->policy, &changes, err));
    const struct change *all = changes.chosen.at;
    for (size_t first = 0, end; first < changes.chosen.count; first = end) {
        SCRATCH_ARENA(arena);
        const char *git_dir = repository_of(&arena, &all[first]);
        for (end = first + 1;
             git_dir && end < changes.chosen.count && path_below(git_dir, all[end].path);)
            end++;
        if (git_dir && reader->repository) {
            hutch_repository_changes summary =
                history_sum_up(&store, &arena, git_dir, &all[first], end - first);
            if (arena.failed)
                return error_no_memory(err);
            reader->repository(reader->context, &summary);
        }
        for (size_t i = first; i < end; i++)
            if (!git_dir || all[i].is_conflict || all[i].refusal)
                TRY(report_change(&store, &all[i], git_dir != NULL, reader, err));
    }
    return HUTCH_OK;
}
