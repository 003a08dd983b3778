#include "layer/bases.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "layer/meanwhile.h"
#include "survey/survey.h"

#define BASES "bases"
/* There from a sandbox's start until its bases are saved. */
#define SESSION "session"
#define OPENED SESSION "/opened"

/* Past this many bytes, a sandbox's end waits for no more digests, and times alone decide. */
enum { DIGEST_BUDGET = 64 << 20 };

static const char *kept_index(struct arena *arena, const char *path) {
    return home_name_for(arena, path, "");
}

/* Git replaces an index whole, so a second name keeps the old one at no cost. */
static void keep_index(struct store *store, int session, const char *path) {
    const char *name = kept_index(&store->arena, path);
    struct stat info;
    if (tree_stat(store->work, path, &info) && S_ISREG(info.st_mode) &&
        !tree_type(store->layer, path) && !tree_link(store->work, path, session, name) &&
        !(tree_copy(store->work, path, session, name) &&
          tree_set_mode(session, name, info.st_mode)))
        unlinkat(session, name, 0);
}

hutch_status bases_begin(struct store *store, const text_list *indexes, hutch_error *err) {
    SCOPED(drop_fd) int session =
        tree_remove(store->folder, SESSION) && mkdirat(store->folder, SESSION, 0700) == 0
            ? tree_open(store->folder, SESSION, O_PATH)
            : -1;
    if (session < 0)
        return store_fail(store, "write in", store->path, err);
    FOR_EACH (path, *indexes)
        keep_index(store, session, *path);
    uint64_t now = clock_read(CLOCK_REALTIME);
    if (!store_write(session, path_name(OPENED), &now, sizeof now))
        return store_fail(store, "write in", store->path, err);
    return HUTCH_OK;
}

static hutch_status load(struct store *store, base_list *saved, uint64_t *opened,
                         hutch_error *err) {
    SCOPED(buffer_free) struct buffer time = {.limit = sizeof *opened};
    SCOPED(buffer_free) struct buffer bytes = {.limit = SIZE_MAX / 2};
    if ((!tree_read(store->folder, OPENED, &time) && errno != ENOENT) ||
        (!tree_read(store->folder, BASES, &bytes) && errno != ENOENT))
        return store_fail(store, "read in", store->path, err);
    reader_take(&(struct reader){time.data, time.length}, opened, sizeof *opened);
    struct reader from = {bytes.data, bytes.length};
    while (from.left && !from.failed) {
        struct base base = {arena_text(&store->arena, reader_text(&from))};
        reader_take(&from, &base.facts, sizeof base.facts);
        LIST_ADD(&store->arena, saved, base);
    }
    return from.failed ? store_fail_damaged(store, BASES, err) : HUTCH_OK;
}

static void take_digest(const struct store *store, const struct entry *entry, struct base *base) {
    struct stat after;
    if (!tree_fingerprint(store->work, entry->path, path_is_git_index(entry->path),
                          &base->facts.content) ||
        !tree_stat(store->work, entry->path, &after) ||
        nanoseconds_of(after.st_ctim) != entry->host.changed)
        base->facts.content = (struct fingerprint){0};
}

void base_renew(const struct store *store, const struct entry *entry, struct base *base) {
    base->facts = (struct base_facts){entry->host, .covers = entry->covers};
    take_digest(store, entry, base);
}

static const char *path_of_kept_index(struct store *store, const char *path) {
    return path_join(&store->arena, SESSION, kept_index(&store->arena, path));
}

static struct base new_base(struct meanwhile *meanwhile, const struct entry *entry,
                            bool was_out_of_sight) {
    struct store *store = meanwhile->store;
    struct base base = {entry->path, {entry->host}, .is_new = true};
    base.facts.is_lost =
        (entry->host.mode && was_out_of_sight) || meanwhile_changed(meanwhile, entry);
    if (path_is_git_index(entry->path))
        tree_fingerprint(store->folder, path_of_kept_index(store, entry->path), true,
                         &base.facts.content);
    return base;
}

hutch_status bases_find(struct store *store, const entry_list *entries, base_list *out,
                        hutch_error *err) {
    base_list saved = {0};
    struct meanwhile meanwhile = {store, entries,
                                  .kept_index = path_of_kept_index(store, ".git/index")};
    TRY(load(store, &saved, &meanwhile.opened, err));
    *out = (base_list){0};
    FOR_EACH (entry, *entries) {
        const struct base *known = FIND_BY_PATH(saved, entry->path);
        /* What the host has added to a folder that was already deleted, no guest ever saw. */
        bool was_out_of_sight = entry->parent != NO_ENTRY && out->at[entry->parent].facts.covers;
        struct base base = known ? *known : new_base(&meanwhile, entry, was_out_of_sight);
        base.facts.covers |= was_out_of_sight;
        LIST_ADD(&store->arena, out, base);
        if (store->arena.failed)
            return error_no_memory(err);
    }
    return HUTCH_OK;
}

hutch_status bases_save(const struct store *store, const base_list *bases, hutch_error *err) {
    SCOPED(buffer_free) struct buffer bytes = {.limit = SIZE_MAX / 2};
    FOR_EACH (base, *bases) {
        if (!base->path)
            continue;
        buffer_put_text(&bytes, base->path);
        buffer_put(&bytes, &base->facts, sizeof base->facts);
    }
    if (bytes.failed || !store_write(store->folder, BASES, bytes.data, bytes.length))
        return store_fail(store, "write in", store->path, err);
    return HUTCH_OK;
}

bool base_is_untouched(const struct entry *entry, const struct base *base) {
    struct stamp now = entry->host, then = base->facts.stamp;
    /* The second name that a session gives it moves its time of change. */
    if (path_is_git_index(entry->path))
        now.changed = then.changed;
    return !base->facts.is_lost &&
           (S_ISDIR(now.mode) ? now.mode == then.mode : memcmp(&now, &then, sizeof now) == 0);
}

bool base_still_holds(const struct store *store, const struct entry *entry,
                      const struct base *base) {
    const struct base_facts *facts = &base->facts;
    if (base_is_untouched(entry, base))
        return true;
    struct fingerprint now;
    return facts->content.mode &&
           tree_fingerprint(store->work, entry->path, path_is_git_index(entry->path), &now) &&
           fingerprints_match(&now, &facts->content);
}

bool base_is_unchanged_by_guests(const struct store *store, const struct entry *entry,
                                 const struct base *base) {
    if (S_ISDIR(entry->staged.mode))
        return entry->staged.mode == base->facts.stamp.mode;
    struct fingerprint staged;
    bool is_index = path_is_git_index(entry->path);
    return base->facts.content.mode && !S_ISDIR(entry->host.mode) &&
           (is_index || entry->staged.size == base->facts.stamp.size) &&
           tree_fingerprint(store->layer, entry->path, is_index, &staged) &&
           fingerprints_match(&staged, &base->facts.content);
}

/* A file that was only opened for writing, or an index that was only refreshed. Left in the layer,
 * it would keep the host's later changes from guests. */
static bool is_idle_copy(const struct store *store, const struct entry *entry,
                         const struct base *base) {
    bool differs;
    return S_ISREG(entry->staged.mode) && !entry->has_other_names &&
           (base_is_unchanged_by_guests(store, entry, base) ||
            (entry->staged.modified == entry->host.modified &&
             entry_differs(store, entry, &differs, NULL) == HUTCH_OK && !differs));
}

hutch_status bases_settle(struct store *store, hutch_error *err) {
    if (!tree_type(store->folder, OPENED))
        return HUTCH_OK;
    entry_list entries;
    base_list bases;
    TRY(scan_layer(store, &entries, err));
    TRY(bases_find(store, &entries, &bases, err));
    uint64_t budget = DIGEST_BUDGET;
    FOR_EACH (entry, entries) {
        struct base *base = &bases.at[entry - entries.at];
        base->facts.covers = entry->covers;
        if (!base->is_new || !entry->host.mode || S_ISDIR(entry->host.mode))
            continue;
        if (!entry_is_covered(&entries, entry) && is_idle_copy(store, entry, base) &&
            store_throw_away(store, store->layer, entry->path)) {
            base->path = NULL;
        } else if (!base->facts.is_lost && !base->facts.content.mode &&
                   entry->host.size <= budget) {
            budget -= entry->host.size;
            take_digest(store, entry, base);
        }
    }
    TRY(bases_save(store, &bases, err));
    if (!store_throw_away(store, store->folder, SESSION))
        return store_fail(store, "write in", store->path, err);
    return HUTCH_OK;
}
