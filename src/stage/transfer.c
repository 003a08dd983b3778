#include "stage/transfer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "layer/owner.h"
#include "stage/objects.h"

/* What the check saw at a step's path. */
struct progress {
    struct stamp seen;
    bool is_done;
    uint64_t time; /* Of modification, for the file that goes there. */
};

static const char *draft_name(struct arena *arena, const struct journal *journal) {
    return arena_format(arena, ".hutch-draft-%" PRIx64, journal->token);
}

static mode_t goal_of(const struct transfer *transfer, const struct step *step) {
    return (mode_t)step->facts.sides[transfer->goal].mode;
}

static struct progress *progress_of(const struct transfer *transfer, const struct step *step) {
    return &transfer->progress[step - transfer->journal->steps.at];
}

/* What the user has put into a folder that is to go. */
static bool find_strangers(const struct transfer *transfer, const char *folder,
                           text_list *conflicts) {
    struct arena *arena = &transfer->store->arena;
    text_list names = {0};
    if (!tree_list(arena, transfer->store->work, folder, &names))
        return false;
    const char *draft = draft_name(arena, transfer->journal);
    FOR_EACH (name, names) {
        const char *path = path_join(arena, folder, *name);
        if (!text_equal(*name, draft) && !FIND_BY_PATH(transfer->journal->steps, path))
            LIST_ADD(arena, conflicts, path);
    }
    return true;
}

static bool lacks_folder(const struct transfer *transfer, const struct step *step) {
    SCRATCH_ARENA(arena);
    const char *parent = path_parent(&arena, step->path);
    return !FIND_BY_PATH(transfer->journal->steps, parent) &&
           !S_ISDIR(tree_type(transfer->store->work, parent));
}

static bool check_step(const struct transfer *transfer, const struct step *step,
                       text_list *conflicts) {
    const struct fingerprint *goal = &step->facts.sides[transfer->goal];
    const struct fingerprint *start = &step->facts.sides[transfer->goal == BEFORE ? AFTER : BEFORE];
    struct fingerprint now;
    struct stat info;
    if (!tree_stat(transfer->store->work, step->path, &info) ||
        !tree_fingerprint(transfer->store->work, step->path, path_is_git_index(step->path), &now))
        return false;
    bool is_done = fingerprints_match(&now, goal);
    *progress_of(transfer, step) = (struct progress){stamp_of(&info), is_done};
    bool is_between = transfer->resumes && !now.mode && S_ISDIR(start->mode) != S_ISDIR(goal->mode);
    if (!is_done && ((!is_between && !fingerprints_match(&now, start)) ||
                     (goal->mode && lacks_folder(transfer, step))))
        LIST_ADD(&transfer->store->arena, conflicts, step->path);
    return !S_ISDIR(now.mode) || S_ISDIR(goal->mode) ||
           find_strangers(transfer, step->path, conflicts);
}

/* Such a step counts as done, and what the user has put beside its object is no conflict. */
static void keep_objects(const struct transfer *transfer, text_list *conflicts) {
    struct object_keeper keeper = {0};
    FOR_EACH (step, transfer->journal->steps) {
        if (!object_is_kept(&keeper, transfer->store, transfer->journal, step, conflicts))
            continue;
        *progress_of(transfer, step) = (struct progress){.is_done = true};
        size_t left = 0;
        FOR_EACH (path, *conflicts)
            if (!path_below(step->path, *path))
                conflicts->at[left++] = *path;
        conflicts->count = left;
    }
}

hutch_status transfer_check(struct transfer *transfer, text_list *conflicts, hutch_error *err) {
    struct store *store = transfer->store;
    TRY(store_require_work_dir(store, err));
    transfer->progress =
        arena_take(&store->arena, transfer->journal->steps.count * sizeof *transfer->progress);
    FOR_EACH (step, transfer->journal->steps)
        if (transfer->progress && !check_step(transfer, step, conflicts))
            return store_fail(store, "read", step->path, err);
    if (transfer->progress && transfer->goal == BEFORE)
        keep_objects(transfer, conflicts);
    return store->arena.failed ? error_no_memory(err) : HUTCH_OK;
}

static int by_time(const void *left, const void *right) {
    uint64_t a = (*(struct progress *const *)left)->time;
    uint64_t b = (*(struct progress *const *)right)->time;
    return (a > b) - (a < b);
}

/* Every file counts as written now, or make would miss it. They keep their order in time, so what
 * was built from them stays as fresh, or as stale, as it was. */
static void choose_times(const struct transfer *transfer) {
    SCRATCH_ARENA(arena);
    LIST(struct progress *) order = {0};
    FOR_EACH (step, transfer->journal->steps) {
        struct stat copy;
        tree_stat(transfer->journal->folder,
                  journal_copy_name(&arena, transfer->journal, step, transfer->goal), &copy);
        progress_of(transfer, step)->time = nanoseconds_of(copy.st_mtim);
        LIST_ADD(&arena, &order, progress_of(transfer, step));
    }
    if (order.count)
        qsort((void *)order.at, order.count, sizeof *order.at, by_time);
    uint64_t now = clock_read(CLOCK_REALTIME), last = 0;
    FOR_EACH (progress, order) {
        now += (*progress)->time != last;
        last = (*progress)->time;
        (*progress)->time = now;
    }
}

/* Removing one of a file's names changes its time of change, so that is left out. */
static hutch_status require_untouched(const struct transfer *transfer, const struct step *step,
                                      hutch_error *err) {
    struct stat info;
    if (!tree_stat(transfer->store->work, step->path, &info))
        return store_fail(transfer->store, "look at", step->path, err);
    struct stamp now = stamp_of(&info), seen = progress_of(transfer, step)->seen;
    now.changed = seen.changed;
    if (S_ISDIR(now.mode) ? S_ISDIR(seen.mode) : memcmp(&now, &seen, sizeof now) == 0)
        return HUTCH_OK;
    return error_set(err, HUTCH_DENIED, "%.400s was changed on the host just now", step->path);
}

static hutch_status clear(const struct transfer *transfer, const struct step *step,
                          hutch_error *err) {
    struct progress *progress = progress_of(transfer, step);
    mode_t goal = goal_of(transfer, step), seen = (mode_t)progress->seen.mode;
    if (!seen || (goal && S_ISDIR(goal) == S_ISDIR(seen)))
        return HUTCH_OK;
    TRY(require_untouched(transfer, step, err));
    SCOPED(drop_fd) int folder = tree_open_parent(transfer->store->work, step->path);
    /* A folder stays for the sake of the user's files in it. */
    if (AS_OWNER(SYS_unlinkat, folder, path_name(step->path), S_ISDIR(seen) ? AT_REMOVEDIR : 0) <
            0 &&
        (errno != ENOTEMPTY || goal))
        return store_fail(transfer->store, "remove", step->path, err);
    progress->seen = (struct stamp){0};
    return HUTCH_OK;
}

/* An undo takes the very copy where it can, which needs no room on a full disk. A guest's file is
 * always copied, which leaves its other names behind, and gets the attributes of the host's. */
static bool make_draft(const struct transfer *transfer, const struct step *step, int folder,
                       const char *draft) {
    SCRATCH_ARENA(arena);
    const struct journal *journal = transfer->journal;
    const char *copy = journal_copy_name(&arena, journal, step, transfer->goal);
    mode_t mode = goal_of(transfer, step);
    bool restores = transfer->goal == BEFORE;
    if (S_ISDIR(mode) ? AS_OWNER(SYS_mkdirat, folder, draft, S_IRWXU) < 0
                      : !(restores && tree_link(journal->folder, copy, folder, draft)) &&
                            !tree_copy(journal->folder, copy, folder, draft))
        return false;
    mode_t before = (mode_t)step->facts.sides[BEFORE].mode;
    if ((before & S_IFMT) == (mode & S_IFMT) &&
        !tree_copy_attributes(journal->folder, journal_copy_name(&arena, journal, step, BEFORE),
                              folder, draft))
        return false;
    /* Only root can give a file back to another user. */
    if (restores && fchownat(folder, draft, (uid_t)step->facts.user, (gid_t)step->facts.group,
                             AT_SYMLINK_NOFOLLOW) < 0)
        mode = mode_without_privilege(mode);
    struct timespec time = timespec_of(progress_of(transfer, step)->time);
    utimensat(folder, draft, (struct timespec[]){time, time}, AT_SYMLINK_NOFOLLOW);
    return tree_set_mode(folder, draft, mode);
}

static hutch_status place(const struct transfer *transfer, const struct step *step,
                          hutch_error *err) {
    SCRATCH_ARENA(arena);
    const struct store *store = transfer->store;
    const struct progress *progress = progress_of(transfer, step);
    const char *draft = draft_name(&arena, transfer->journal), *name = path_name(step->path);
    mode_t goal = goal_of(transfer, step);
    if (!goal || progress->is_done)
        return HUTCH_OK;
    SCOPED(drop_fd) int folder = tree_open_parent(store->work, step->path);
    if (folder < 0)
        return store_fail(store, "open the folder of", step->path, err);
    if (S_ISDIR(progress->seen.mode))
        return tree_set_mode(folder, name, goal) ? HUTCH_OK
                                                 : store_fail(store, "change", step->path, err);
    hutch_status status = make_draft(transfer, step, folder, draft)
                              ? require_untouched(transfer, step, err)
                              : store_fail(store, "write", step->path, err);
    if (status == HUTCH_OK && AS_OWNER(SYS_renameat2, folder, draft, folder, name, 0) < 0)
        status = store_fail(store, "write", step->path, err);
    if (status != HUTCH_OK)
        tree_remove(folder, draft);
    return status;
}

static void remove_drafts(const struct transfer *transfer) {
    SCRATCH_ARENA(arena);
    const char *draft = draft_name(&arena, transfer->journal);
    FOR_EACH (step, transfer->journal->steps) {
        SCOPED(drop_fd) int folder = tree_open_parent(transfer->store->work, step->path);
        if (folder >= 0)
            tree_remove(folder, draft);
    }
}

hutch_status transfer_run(const struct transfer *transfer, hutch_error *err) {
    const struct journal *journal = transfer->journal;
    if (transfer->resumes)
        remove_drafts(transfer);
    choose_times(transfer);
    for (size_t i = journal->steps.count; i--;)
        TRY(clear(transfer, &journal->steps.at[i], err));
    FOR_EACH (step, journal->steps)
        TRY(place(transfer, step, err));
    if (syncfs(transfer->store->work) < 0)
        return store_fail(transfer->store, "write in", transfer->store->work_dir, err);
    return HUTCH_OK;
}
