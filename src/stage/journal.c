#include "stage/journal.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/scope.h"

#define PREPARING "preparing"
#define STEPS "steps"

void journal_close(struct journal *journal) {
    drop_fd(&journal->folder);
}

const char *journal_copy_name(struct arena *arena, const struct journal *journal,
                              const struct step *step, enum side side) {
    return arena_format(arena, "%td.%s", step - journal->steps.at,
                        side == BEFORE ? "before" : "after");
}

const char *journal_applied_name(struct arena *arena, size_t number) {
    return arena_format(arena, "applied-%zu", number);
}

size_t journal_count_applied(const struct store *store) {
    SCRATCH_ARENA(arena);
    size_t count = 0;
    while (tree_type(store->folder, journal_applied_name(&arena, count + 1)))
        count++;
    return count;
}

/* The fingerprint is taken from the copy, so it is of the very bytes that are kept. */
static bool keep_side(const struct store *store, const struct journal *journal, struct step *step,
                      enum side side, mode_t mode) {
    SCRATCH_ARENA(arena);
    const char *name = journal_copy_name(&arena, journal, step, side);
    struct fingerprint *print = &step->facts.sides[side];
    if (mode && (side == BEFORE || !S_ISDIR(mode)) &&
        !((side == BEFORE ? tree_copy(store->work, step->path, journal->folder, name) &&
                                tree_copy_attributes(store->work, step->path, journal->folder, name)
                          : tree_link(store->layer, step->path, journal->folder, name)) &&
          tree_fingerprint(journal->folder, name, path_is_git_index(step->path), print)))
        return false;
    print->mode = mode;
    return true;
}

static hutch_status keep_step(const struct store *store, const struct changes *changes,
                              const struct journal *journal, struct step *step, hutch_error *err) {
    const struct change *change = &changes->chosen.at[step - journal->steps.at];
    struct stat info;
    if (!keep_side(store, journal, step, BEFORE, change->old_mode) ||
        !keep_side(store, journal, step, AFTER, change->new_mode) ||
        !tree_stat(store->work, step->path, &info))
        return store_fail(store, "keep a copy of", step->path, err);
    SCRATCH_ARENA(arena);
    utimensat(journal->folder, journal_copy_name(&arena, journal, step, BEFORE),
              (struct timespec[]){info.st_atim, info.st_mtim}, AT_SYMLINK_NOFOLLOW);
    step->facts.user = info.st_uid;
    step->facts.group = info.st_gid;
    struct stamp now = stamp_of(&info), then = FIND_BY_PATH(changes->entries, step->path)->host;
    if (!S_ISDIR(info.st_mode) && memcmp(&now, &then, sizeof now) != 0)
        return error_set(err, HUTCH_DENIED,
                         "%.400s is being changed on the host, so nothing was applied; try again",
                         step->path);
    return HUTCH_OK;
}

static hutch_status fill(struct store *store, const struct changes *changes,
                         struct journal *journal, hutch_error *err) {
    SCOPED(buffer_free) struct buffer bytes = {.limit = SIZE_MAX / 2};
    buffer_put_number(&bytes, journal->token);
    FOR_EACH (change, changes->chosen)
        LIST_ADD(&store->arena, &journal->steps, (struct step){change->path});
    FOR_EACH (step, journal->steps) {
        TRY(keep_step(store, changes, journal, step, err));
        buffer_put_text(&bytes, step->path);
        buffer_put(&bytes, &step->facts, sizeof step->facts);
    }
    if (bytes.failed || store->arena.failed)
        return error_no_memory(err);
    if (!store_write(journal->folder, STEPS, bytes.data, bytes.length) ||
        syncfs(journal->folder) < 0)
        return store_fail(store, "write in", store->path, err);
    return HUTCH_OK;
}

hutch_status journal_prepare(struct store *store, const struct changes *changes,
                             struct journal *out, hutch_error *err) {
    *out = (struct journal){-1, PREPARING, clock_read(CLOCK_REALTIME)};
    if (tree_remove(store->folder, PREPARING) && mkdirat(store->folder, PREPARING, 0700) == 0)
        out->folder = tree_open(store->folder, PREPARING, O_RDONLY | O_DIRECTORY);
    hutch_status status = out->folder < 0 ? store_fail(store, "write in", store->path, err)
                                          : fill(store, changes, out, err);
    if (status != HUTCH_OK)
        tree_remove(store->folder, PREPARING);
    return status;
}

hutch_status journal_open(struct store *store, const char *name, struct journal *out,
                          hutch_error *err) {
    SCOPED(buffer_free) struct buffer bytes = {.limit = SIZE_MAX / 2};
    *out = (struct journal){tree_open(store->folder, name, O_RDONLY | O_DIRECTORY), name};
    if (out->folder < 0 || !tree_read(out->folder, STEPS, &bytes))
        return store_fail_damaged(store, name, err);
    struct reader from = {bytes.data, bytes.length};
    out->token = reader_number(&from);
    while (from.left && !from.failed) {
        struct step step = {arena_text(&store->arena, reader_text(&from))};
        reader_take(&from, &step.facts, sizeof step.facts);
        LIST_ADD(&store->arena, &out->steps, step);
    }
    if (store->arena.failed)
        return error_no_memory(err);
    return from.failed ? store_fail_damaged(store, name, err) : HUTCH_OK;
}

hutch_status journal_rename(const struct store *store, struct journal *journal, const char *name,
                            hutch_error *err) {
    if (renameat(store->folder, journal->name, store->folder, name) < 0 || fsync(store->folder) < 0)
        return store_fail(store, "write in", store->path, err);
    journal->name = name;
    return HUTCH_OK;
}
