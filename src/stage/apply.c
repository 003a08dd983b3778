/* Applies, undoes and discards a stage's changes. */
#include "base/error.h"
#include "base/scope.h"
#include "stage/lookup.h"
#include "stage/rules.h"
#include "stage/transfer.h"
#include "stage/upkeep.h"

static bool has_paths(const hutch_stage_request *request) {
    return request->paths && *request->paths;
}

static hutch_status open_to_change(const hutch_stage_request *request, struct store *store,
                                   hutch_error *err) {
    TRY(stage_look_up(request, store, err));
    TRY(store_lock(store, err));
    return bases_settle(store, err);
}

static hutch_status fail_for_conflicts(const text_list *paths, enum side goal, hutch_error *err) {
    return fail_with_list(
        err,
        goal == AFTER ? "nothing was applied; name other paths, or add --force to overwrite "
                        "these, which have changed on the host meanwhile"
                      : "nothing was undone; add --force to overwrite these paths, which "
                        "have changed on the host since the apply",
        paths);
}

static hutch_status check_changes(const struct store *store, const struct changes *changes,
                                  bool force, hutch_error *err) {
    SCRATCH_ARENA(arena);
    text_list refusals = {0}, conflicts = {0};
    FOR_EACH (change, changes->chosen) {
        if (change->refusal && refusals.count < 100 && !list_has(&refusals, change->refusal))
            LIST_ADD(&arena, &refusals, change->refusal);
        if (change->is_conflict && !force)
            LIST_ADD(&arena, &conflicts, change->path);
    }
    if (arena.failed)
        return error_no_memory(err);
    if (refusals.count)
        return fail_with_list(err,
                              arena_format(&arena,
                                           "nothing was applied; drop what is guarded with 'hutch "
                                           "stage discard %s PATH', or allow it",
                                           store->name),
                              &refusals);
    return conflicts.count ? fail_for_conflicts(&conflicts, AFTER, err) : HUTCH_OK;
}

static hutch_status finish(const struct transfer *transfer, struct journal *journal,
                           hutch_error *err) {
    struct store *store = transfer->store;
    if (transfer->goal == BEFORE)
        TRY(upkeep_restage(store, journal, err));
    TRY(transfer_run(transfer, err));
    TRY(upkeep_tidy(store, journal, err));
    if (transfer->goal == AFTER)
        return journal_rename(store, journal,
                              journal_applied_name(&store->arena, journal_count_applied(store) + 1),
                              err);
    return store_throw_away(store, store->folder, journal->name)
               ? HUTCH_OK
               : store_fail(store, "write in", store->path, err);
}

static hutch_status carry_out(struct transfer transfer, struct journal *journal, bool force,
                              size_t *count, hutch_error *err) {
    text_list conflicts = {0};
    transfer.journal = journal;
    transfer.resumes = store_is_interrupted(transfer.store);
    TRY(transfer_check(&transfer, &conflicts, err));
    if (conflicts.count && !force)
        return fail_for_conflicts(&conflicts, transfer.goal, err);
    TRY(journal_rename(transfer.store, journal,
                       transfer.goal == AFTER ? STORE_APPLYING : STORE_UNDOING, err));
    hutch_error cause, remedy = {0};
    if (finish(&transfer, journal, &cause) != HUTCH_OK) {
        store_require_whole(transfer.store, &remedy);
        return error_set(err, cause.kind, "%s. Nothing is lost: %s", cause.message, remedy.message);
    }
    if (count)
        *count = journal->steps.count;
    return HUTCH_OK;
}

hutch_status hutch_stage_apply(const hutch_stage_request *request, size_t *count,
                               hutch_error *err) {
    SCOPED(store_close) struct store store = NO_STORE;
    SCOPED(journal_close) struct journal journal = NO_JOURNAL;
    TRY(open_to_change(request, &store, err));
    if (tree_type(store.folder, STORE_APPLYING)) {
        TRY(journal_open(&store, STORE_APPLYING, &journal, err));
    } else {
        struct changes changes;
        TRY(store_require_whole(&store, err));
        TRY(changes_find(&store, request->paths, &changes, err));
        TRY(stage_judge(&store, request->policy, &changes, err));
        TRY(check_changes(&store, &changes, request->force, err));
        if (count)
            *count = 0;
        if (!changes.chosen.count)
            return upkeep_tidy(&store, NULL, err);
        TRY(journal_prepare(&store, &changes, &journal, err));
    }
    return carry_out((struct transfer){&store, .goal = AFTER}, &journal, request->force, count,
                     err);
}

hutch_status hutch_stage_undo(const hutch_stage_request *request, size_t *count, hutch_error *err) {
    SCOPED(store_close) struct store store = NO_STORE;
    SCOPED(journal_close) struct journal journal = NO_JOURNAL;
    if (has_paths(request))
        return error_set(err, HUTCH_INVALID, "an undo takes back a whole apply; give no path");
    TRY(open_to_change(request, &store, err));
    const char *name = journal_applied_name(&store.arena, journal_count_applied(&store));
    if (store_is_interrupted(&store))
        name = tree_type(store.folder, STORE_UNDOING) ? STORE_UNDOING : STORE_APPLYING;
    if (count)
        *count = 0;
    if (!tree_type(store.folder, name))
        return HUTCH_OK;
    TRY(journal_open(&store, name, &journal, err));
    return carry_out((struct transfer){&store, .goal = BEFORE}, &journal, request->force, count,
                     err);
}

hutch_status hutch_stage_discard(const hutch_stage_request *request, hutch_error *err) {
    SCOPED(store_close) struct store store = NO_STORE;
    TRY(stage_look_up(request, &store, err));
    TRY(store_lock(&store, err));
    if (has_paths(request) || (!request->force && store.work >= 0))
        TRY(store_require_whole(&store, err));
    if (!has_paths(request))
        return store_remove(&store, err);
    TRY(bases_settle(&store, err));
    return upkeep_discard(&store, request->paths, err);
}
