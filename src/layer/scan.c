#include "layer/scan.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "git/index.h"
#include "layer/owner.h"

#define OPAQUE "user.overlay.opaque"
#define ORIGIN "user.overlay.origin"

enum { MAX_PATH_LENGTH = 4000, MAX_DEPTH = 256, MAX_ENTRIES = 4000000 };

struct scan {
    struct store *store;
    entry_list *entries;
    hutch_error *err;
};

struct stamp stamp_of(const struct stat *info) {
    return (struct stamp){info->st_mode, info->st_ino, (uint64_t)info->st_size,
                          nanoseconds_of(info->st_mtim), nanoseconds_of(info->st_ctim)};
}

static int by_path(const void *left, const void *right) {
    return path_compare(*(const char *const *)left, *(const char *const *)right);
}

void sort_paths(text_list *paths) {
    if (paths->count)
        qsort((void *)paths->at, paths->count, sizeof *paths->at, by_path);
}

void *find_by_path(const void *items, size_t count, size_t item_size, const char *path) {
    return count ? bsearch((const void *)&path, items, count, item_size, by_path) : NULL;
}

bool layer_is_opaque(const struct store *store, const char *path) {
    char mark = 0;
    SCOPED(drop_fd) int folder = tree_open(store->layer, path, O_RDONLY | O_DIRECTORY);
    return folder >= 0 && AS_OWNER(SYS_fgetxattr, folder, OPAQUE, &mark, 1) == 1 && mark == 'y';
}

bool layer_is_copy(const struct store *store, const char *path) {
    SCOPED(drop_fd) int file = tree_open(store->layer, path, O_RDONLY);
    return file >= 0 && AS_OWNER(SYS_fgetxattr, file, ORIGIN, NULL, 0) >= 0;
}

bool layer_set_opaque(const struct store *store, const char *path, bool is_opaque) {
    SCOPED(drop_fd) int folder = tree_open(store->layer, path, O_RDONLY | O_DIRECTORY);
    if (is_opaque)
        return AS_OWNER(SYS_fsetxattr, folder, OPAQUE, "y", 1, 0) == 0;
    return AS_OWNER(SYS_fremovexattr, folder, OPAQUE) == 0 || errno == ENODATA;
}

bool entry_is_covered(const entry_list *entries, const struct entry *entry) {
    return entry->parent != NO_ENTRY && entries->at[entry->parent].covers;
}

static hutch_status add_contents(struct scan *scan, size_t parent, int depth);

static hutch_status add_entry(struct scan *scan, struct entry entry, int depth) {
    struct store *store = scan->store;
    struct entry above = {.host.mode = S_IFDIR, .staged.mode = S_IFDIR};
    if (entry.parent != NO_ENTRY)
        above = scan->entries->at[entry.parent];
    if (strlen(entry.path) > MAX_PATH_LENGTH || depth == MAX_DEPTH ||
        scan->entries->count == MAX_ENTRIES)
        return error_set(scan->err, HUTCH_LIMIT,
                         "a stage holds up to %d paths, of %d bytes and %d levels; in a sandbox "
                         "with --stage %s, remove what is past that in %.200s",
                         MAX_ENTRIES, MAX_PATH_LENGTH, MAX_DEPTH, store->name, entry.path);
    struct stat host = {0}, staged = {0};
    if ((S_ISDIR(above.host.mode) && !tree_stat(store->work, entry.path, &host)) ||
        (S_ISDIR(above.staged.mode) && !tree_stat(store->layer, entry.path, &staged)))
        return store_fail(store, "look at", entry.path, scan->err);
    entry.in_layer = staged.st_mode != 0;
    entry.has_other_names = staged.st_nlink > 1;
    entry.host = stamp_of(&host);
    /* That is how the overlay marks a deletion. */
    if (!S_ISCHR(staged.st_mode) || staged.st_rdev)
        entry.staged = stamp_of(&staged);
    entry.covers = above.covers || !S_ISDIR(staged.st_mode) || layer_is_opaque(store, entry.path);
    size_t index = scan->entries->count;
    LIST_ADD(&store->arena, scan->entries, entry);
    if (store->arena.failed)
        return error_no_memory(scan->err);
    hutch_status status = add_contents(scan, index, depth + 1);
    scan->entries->at[index].end = scan->entries->count;
    return status;
}

static hutch_status add_contents(struct scan *scan, size_t parent, int depth) {
    struct store *store = scan->store;
    struct entry folder = {"", .staged.mode = S_IFDIR};
    if (parent != NO_ENTRY)
        folder = scan->entries->at[parent];
    text_list names = {0};
    /* A guest that is still running may have removed it just now. */
    if (((S_ISDIR(folder.staged.mode) &&
          !tree_list(&store->arena, store->layer, folder.path, &names)) ||
         (S_ISDIR(folder.host.mode) && folder.covers &&
          !tree_list(&store->arena, store->work, folder.path, &names))) &&
        errno != ENOENT)
        return store_fail(store, "list", folder.path, scan->err);
    sort_paths(&names);
    FOR_EACH (name, names)
        if (name == names.at || !text_equal(name[-1], *name))
            TRY(add_entry(
                scan, (struct entry){path_join(&store->arena, folder.path, *name), parent}, depth));
    return HUTCH_OK;
}

hutch_status scan_layer(struct store *store, entry_list *out, hutch_error *err) {
    TRY(store_require_work_dir(store, err));
    *out = (entry_list){0};
    return add_contents(&(struct scan){store, out, err}, NO_ENTRY, 0);
}

/* An index grows with the tree, and this is far quicker than two digests. */
static bool indexes_differ(const struct store *store, const char *path) {
    SCOPED(drop_fd) int host = tree_open(store->work, path, O_RDONLY);
    SCOPED(drop_fd) int staged = tree_open(store->layer, path, O_RDONLY);
    return host >= 0 && staged >= 0 && git_indexes_differ(host, staged);
}

hutch_status entry_differs(const struct store *store, const struct entry *entry, bool *differs,
                           hutch_error *err) {
    mode_t mode = (mode_t)entry->host.mode;
    bool has_content = S_ISREG(mode) || S_ISLNK(mode), is_index = path_is_git_index(entry->path);
    *differs = mode_without_privilege(mode) != mode_without_privilege((mode_t)entry->staged.mode) ||
               (has_content && (is_index ? indexes_differ(store, entry->path)
                                         : entry->host.size != entry->staged.size));
    if (*differs || !has_content)
        return HUTCH_OK;
    struct fingerprint host, staged;
    if (!tree_fingerprint(store->work, entry->path, is_index, &host) ||
        !tree_fingerprint(store->layer, entry->path, is_index, &staged))
        return store_fail(store, "read", entry->path, err);
    *differs = !fingerprints_match(&host, &staged);
    return HUTCH_OK;
}
