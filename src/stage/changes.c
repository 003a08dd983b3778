#include "stage/changes.h"

#include <limits.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "git/layout.h"

struct mark {
    bool is_changed, holds_change, is_chosen;
};

const char *changes_path_of(struct store *store, const char *given) {
    struct arena *arena = &store->arena;
    char here[PATH_MAX];
    const char *from =
        getcwd(here, sizeof here) && path_below(store->work_dir, here) ? here : store->work_dir;
    const char *path = path_tidy(arena, path_join(arena, from, given));
    /* The way to the work dir may have links in it. */
    if (!path_below(store->work_dir, path))
        path = file_resolve(arena, "/", path, NULL);
    return *given ? path_below(store->work_dir, path) : NULL;
}

/* Backwards, so that a folder comes after what is inside it. */
static hutch_status mark_changes(const struct store *store, const struct changes *changes,
                                 struct mark *marks, hutch_error *err) {
    for (size_t i = changes->entries.count; i--;) {
        const struct entry *entry = &changes->entries.at[i];
        const struct base *base = &changes->bases.at[i];
        TRY(entry_differs(store, entry, &marks[i].is_changed, err));
        bool is_needed = marks[i].holds_change && !S_ISDIR(entry->host.mode);
        if (marks[i].is_changed && !is_needed && !base_is_untouched(entry, base) &&
            base_is_unchanged_by_guests(store, entry, base))
            marks[i].is_changed = false;
        if (entry->parent != NO_ENTRY)
            marks[entry->parent].holds_change |= marks[i].is_changed || marks[i].holds_change;
    }
    return HUTCH_OK;
}

static hutch_status choose(struct store *store, const entry_list *entries, const char *given,
                           struct mark *marks, hutch_error *err) {
    const char *path = changes_path_of(store, given);
    if (!path)
        return error_set(err, HUTCH_INVALID, "'%.400s' is not in the stage's work dir, %s", given,
                         store->work_dir);
    const struct entry *entry = FIND_BY_PATH(*entries, path);
    size_t index = entry ? (size_t)(entry - entries->at) : 0;
    if (*path && (!entry || !(marks[index].is_changed || marks[index].holds_change)))
        return error_set(
            err, HUTCH_INVALID,
            "nothing is staged at '%.400s'; 'hutch stage diff --stat %s' lists what is", path,
            store->name);
    for (size_t i = index; i < (entry ? entry->end : entries->count); i++)
        marks[i].is_chosen = true;
    /* A new file needs the new folders above it. */
    for (; entry && entry->staged.mode && entry->parent != NO_ENTRY;
         entry = &entries->at[entry->parent])
        marks[entry->parent].is_chosen |= !S_ISDIR(entries->at[entry->parent].host.mode);
    return HUTCH_OK;
}

static bool is_conflict(const struct store *store, const struct entry *entry,
                        const struct base *base) {
    /* Git's gc moves objects about, and one more copy does no harm. */
    const char *inside = git_path_within_repository(entry->path);
    if (inside && path_below("objects", inside) && !entry->host.mode)
        return false;
    return !base_still_holds(store, entry, base);
}

hutch_status changes_find(struct store *store, const char *const *paths, struct changes *out,
                          hutch_error *err) {
    *out = (struct changes){0};
    TRY(scan_layer(store, &out->entries, err));
    TRY(bases_find(store, &out->entries, &out->bases, err));
    struct mark *marks = arena_take(&store->arena, out->entries.count * sizeof *marks);
    if (!marks)
        return error_no_memory(err);
    for (size_t i = 0; i < out->entries.count; i++)
        marks[i] = (struct mark){.is_chosen = !paths || !*paths};
    TRY(mark_changes(store, out, marks, err));
    for (; paths && *paths; paths++)
        TRY(choose(store, &out->entries, *paths, marks, err));
    for (size_t i = 0; i < out->entries.count; i++) {
        const struct entry *entry = &out->entries.at[i];
        if (marks[i].is_changed && marks[i].is_chosen)
            LIST_ADD(&store->arena, &out->chosen,
                     (struct change){entry->path, (mode_t)entry->host.mode,
                                     mode_without_privilege((mode_t)entry->staged.mode),
                                     is_conflict(store, entry, &out->bases.at[i])});
    }
    return store->arena.failed ? error_no_memory(err) : HUTCH_OK;
}

int changes_root_after(const struct store *store, const struct changes *changes, const char *path) {
    return FIND_BY_PATH(changes->chosen, path) ? store->layer : store->work;
}

mode_t changes_type_after(const struct store *store, const struct changes *changes,
                          const char *path) {
    const struct change *change = FIND_BY_PATH(changes->chosen, path);
    return change ? change->new_mode & S_IFMT : tree_type(store->work, path);
}

hutch_status fail_with_list(hutch_error *err, const char *lead, const text_list *items) {
    enum { ROOM = sizeof err->message - 64 };
    SCRATCH_ARENA(arena);
    const char *text = lead;
    size_t shown = 0;
    for (; shown < items->count; shown++) {
        const char *longer = arena_format(&arena, "%s%s%.700s", text, shown ? ", " : ": ",
                                          text_printable(&arena, items->at[shown]));
        if (shown && strlen(longer) > ROOM)
            break;
        text = longer;
    }
    if (shown < items->count)
        text = arena_format(&arena, "%s, and %zu more", text, items->count - shown);
    return error_set(err, HUTCH_DENIED, "%s", text);
}
