#include "stage/objects.h"

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"

enum { MAX_DEPTH = 64 };

/* The folder of objects that holds `path`, or is it; otherwise NULL. */
static const char *objects_of(struct store *store, const char *path) {
    for (const char *part = path, *end; *part; part = end + (*end != '\0')) {
        end = strchrnul(part, '/');
        if (!path_below("objects", part))
            continue;
        const char *git_dir = arena_slice(&store->arena, path, (size_t)(part - path));
        if (tree_type(store->work, arena_format(&store->arena, "%sHEAD", git_dir)))
            return arena_slice(&store->arena, path, (size_t)(end - path));
    }
    return NULL;
}

/* Whether a file in that folder was written since the apply, and not by it. In doubt, it was. */
static bool has_later_file(const struct store *store, const struct journal *journal,
                           const char *folder, const char *objects, int depth) {
    SCRATCH_ARENA(arena);
    text_list names = {0};
    if (depth == MAX_DEPTH || !tree_list(&arena, store->work, folder, &names))
        return true;
    FOR_EACH (name, names) {
        const char *path = path_join(&arena, folder, *name);
        struct stat info;
        if (text_equal(path, objects))
            continue;
        if (!tree_stat(store->work, path, &info) ||
            (S_ISDIR(info.st_mode) ? has_later_file(store, journal, path, objects, depth + 1)
                                   : nanoseconds_of(info.st_mtim) > journal->token &&
                                         !FIND_BY_PATH(journal->steps, path)))
            return true;
    }
    return arena.failed;
}

bool object_is_kept(struct object_keeper *keeper, struct store *store,
                    const struct journal *journal, const struct step *step,
                    const text_list *conflicts) {
    if (step->facts.sides[BEFORE].mode)
        return false;
    if (keeper->objects && path_below(keeper->objects, step->path))
        return keeper->has_moved_on;
    const char *objects = objects_of(store, step->path);
    if (!objects)
        return false;
    const char *git_dir = path_parent(&store->arena, objects);
    *keeper = (struct object_keeper){objects, has_later_file(store, journal, git_dir, objects, 0)};
    FOR_EACH (path, *conflicts)
        keeper->has_moved_on |= !*git_dir || path_below(git_dir, *path);
    return keeper->has_moved_on;
}
