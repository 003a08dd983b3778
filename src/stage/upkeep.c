#include "stage/upkeep.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "layer/owner.h"

#define DRAFT "draft-folder"

static bool put_deletion(const struct store *store, const char *path) {
    SCOPED(drop_fd) int folder = tree_open_parent(store->layer, path);
    return AS_OWNER(SYS_mknodat, folder, path_name(path), S_IFCHR, 0) == 0;
}

static bool put_folder(const struct store *store, const char *path, mode_t mode) {
    SCOPED(drop_fd) int folder = tree_open_parent(store->layer, path);
    return tree_remove(store->folder, DRAFT) && mkdirat(store->folder, DRAFT, S_IRWXU) == 0 &&
           tree_set_mode(store->folder, DRAFT, mode) &&
           AS_OWNER(SYS_renameat2, store->folder, DRAFT, folder, path_name(path), 0) == 0;
}

/* Has the folders above `entry` hide the host's files one by one, not all at once, so that a single
 * one can show through. Guests would see the same after each step. */
static bool uncover(const struct store *store, entry_list *entries, const struct entry *entry) {
    if (!entry_is_covered(entries, entry))
        return true;
    struct entry *folder = &entries->at[entry->parent];
    errno = ENOTDIR;
    if (!S_ISDIR(folder->staged.mode) || !uncover(store, entries, folder))
        return false;
    for (size_t i = entry->parent + 1; i < folder->end; i = entries->at[i].end) {
        struct entry *inner = &entries->at[i];
        if (inner->in_layer
                ? S_ISDIR(inner->staged.mode) && !layer_set_opaque(store, inner->path, true)
                : !put_deletion(store, inner->path))
            return false;
        inner->in_layer = true;
    }
    folder->covers = !layer_set_opaque(store, folder->path, false);
    return !folder->covers;
}

static hutch_status renew_bases(struct store *store, const struct journal *journal,
                                hutch_error *err) {
    entry_list entries;
    base_list bases;
    TRY(scan_layer(store, &entries, err));
    TRY(bases_find(store, &entries, &bases, err));
    FOR_EACH (entry, entries) {
        struct base *base = &bases.at[entry - entries.at];
        if (journal && FIND_BY_PATH(journal->steps, entry->path))
            base_renew(store, entry, base);
        base->facts.covers = entry->covers;
    }
    return bases_save(store, &bases, err);
}

hutch_status upkeep_tidy(struct store *store, const struct journal *journal, hutch_error *err) {
    struct changes changes;
    TRY(renew_bases(store, journal, err));
    TRY(changes_find(store, NULL, &changes, err));
    entry_list *entries = &changes.entries;
    for (size_t i = 0, next_change = 0; i < entries->count;) {
        struct entry *entry = &entries->at[i];
        while (next_change < changes.chosen.count &&
               path_compare(changes.chosen.at[next_change].path, entry->path) < 0)
            next_change++;
        bool is_needed = next_change < changes.chosen.count &&
                         path_below(entry->path, changes.chosen.at[next_change].path);
        if (!is_needed && entry->in_layer &&
            !(uncover(store, entries, entry) && store_throw_away(store, store->layer, entry->path)))
            return store_fail(store, "unstage", entry->path, err);
        i = is_needed ? i + 1 : entry->end;
    }
    return renew_bases(store, NULL, err);
}

/* Sets `is_open` if guests see the host's files in that folder, which the layer then has too. */
static bool reach(const struct store *store, const char *folder, bool *is_open) {
    SCRATCH_ARENA(arena);
    *is_open = true;
    if (!*folder)
        return true;
    if (!reach(store, path_parent(&arena, folder), is_open))
        return false;
    mode_t type = tree_type(store->layer, folder);
    if (!*is_open || type) {
        *is_open = *is_open && S_ISDIR(type) && !layer_is_opaque(store, folder);
        return true;
    }
    struct stat host;
    tree_stat(store->work, folder, &host);
    return put_folder(store, folder, S_ISDIR(host.st_mode) ? host.st_mode : S_IFDIR | 0755);
}

static bool restage_step(const struct store *store, const struct journal *journal,
                         const struct step *step) {
    SCRATCH_ARENA(arena);
    mode_t mode = (mode_t)step->facts.sides[AFTER].mode;
    bool is_open;
    if (!reach(store, path_parent(&arena, step->path), &is_open))
        return false;
    if (!is_open || tree_type(store->layer, step->path))
        return true;
    if (!mode)
        return put_deletion(store, step->path);
    if (S_ISDIR(mode))
        return put_folder(store, step->path, mode);
    SCOPED(drop_fd) int folder = tree_open_parent(store->layer, step->path);
    return tree_link(journal->folder, journal_copy_name(&arena, journal, step, AFTER), folder,
                     path_name(step->path));
}

hutch_status upkeep_restage(struct store *store, const struct journal *journal, hutch_error *err) {
    FOR_EACH (step, journal->steps)
        if (!restage_step(store, journal, step))
            return store_fail(store, "stage again", step->path, err);
    return HUTCH_OK;
}

hutch_status upkeep_discard(struct store *store, const char *const *paths, hutch_error *err) {
    struct changes changes;
    TRY(changes_find(store, paths, &changes, err));
    entry_list *entries = &changes.entries;
    text_list chosen = {0};
    for (; *paths; paths++) {
        const char *path = changes_path_of(store, *paths);
        const struct entry *entry = FIND_BY_PATH(*entries, path);
        if (entry && entry->parent != NO_ENTRY && !S_ISDIR(entries->at[entry->parent].staged.mode))
            return error_set(err, HUTCH_INVALID,
                             "the stage deletes the folder that holds %.400s; discard that whole "
                             "folder, or apply the other paths",
                             path);
        LIST_ADD(&store->arena, &chosen, path);
    }
    /* Backwards, since a folder's entries must be there while it is uncovered. */
    for (size_t i = entries->count; i--;) {
        const struct entry *entry = &entries->at[i];
        if ((list_has(&chosen, entry->path) ||
             (entry->parent == NO_ENTRY && list_has(&chosen, ""))) &&
            !(uncover(store, entries, entry) && store_throw_away(store, store->layer, entry->path)))
            return store_fail(store, "discard", entry->path, err);
    }
    return upkeep_tidy(store, NULL, err);
}
