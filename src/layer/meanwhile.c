#include "layer/meanwhile.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/scope.h"
#include "git/index.h"

static const struct entry *folder_of(const struct meanwhile *meanwhile, const struct entry *entry) {
    return entry->parent == NO_ENTRY ? NULL : &meanwhile->entries->at[entry->parent];
}

/* A folder that is moved brings files with old times. Unlike a new name in it, the move leaves its
 * time of modification behind. */
static bool came_with_folder(const struct meanwhile *meanwhile, const struct entry *entry) {
    while ((entry = folder_of(meanwhile, entry)))
        if (entry->host.changed > meanwhile->opened && entry->host.changed != entry->host.modified)
            return true;
    return false;
}

static bool has_changed_folder(const struct meanwhile *meanwhile, const struct entry *entry) {
    struct stat root;
    while ((entry = folder_of(meanwhile, entry)))
        if (entry->host.mode)
            return entry->host.changed > meanwhile->opened;
    return fstat(meanwhile->store->work, &root) == 0 &&
           nanoseconds_of(root.st_ctim) > meanwhile->opened;
}

static void look(struct meanwhile *meanwhile) {
    struct store *store = meanwhile->store;
    meanwhile->has_looked = true;
    FOR_EACH (entry, *meanwhile->entries)
        meanwhile->guests_may_have_moved |= S_ISREG(entry->host.mode) && !entry->staged.mode;
    SCOPED(drop_fd) int index = tree_open(store->folder, meanwhile->kept_index, O_RDONLY);
    if (index < 0)
        index = tree_open(store->work, ".git/index", O_RDONLY);
    if (index >= 0)
        git_index_read_paths(&store->arena, index, &meanwhile->tracked);
    sort_paths(&meanwhile->tracked);
}

/* The overlay's mark on a copy goes with a file that is moved, and is not on one that took
 * another's place, as with most editors. Git's index makes up for both. */
static bool was_deleted(struct meanwhile *meanwhile, const struct entry *entry) {
    if (!meanwhile->opened || !entry->staged.mode || !has_changed_folder(meanwhile, entry))
        return false;
    if (S_ISDIR(entry->staged.mode))
        return layer_is_copy(meanwhile->store, entry->path);
    if (!meanwhile->has_looked)
        look(meanwhile);
    return FIND_BY_PATH(meanwhile->tracked, entry->path) ||
           (S_ISREG(entry->staged.mode) && !entry->has_other_names &&
            !meanwhile->guests_may_have_moved && layer_is_copy(meanwhile->store, entry->path));
}

bool meanwhile_changed(struct meanwhile *meanwhile, const struct entry *entry) {
    if (!entry->host.mode)
        return was_deleted(meanwhile, entry);
    bool is_touched = entry->host.changed > meanwhile->opened;
    /* Only in a folder that is to go do the names matter. */
    if (S_ISDIR(entry->host.mode))
        return is_touched && !S_ISDIR(entry->staged.mode);
    return is_touched || came_with_folder(meanwhile, entry);
}
