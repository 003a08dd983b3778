#include "jail/init/git_adopt.h"

#include "base/folder.h"
#include "base/look.h"
#include "base/path.h"
#include "jail/init/guards.h"
#include "jail/init/init.h"

enum { MAX_DEPTH = 32 };

static bool is_git_dir(struct arena *arena, const char *path) {
    struct stat info;
    return lstat(path_join(arena, path, "HEAD"), &info) == 0 && !S_ISDIR(info.st_mode);
}

/* A submodule's name may hold slashes. */
static bool holds_git_dir(const char *path, int depth) {
    SCRATCH_ARENA(arena);
    bool found = is_git_dir(&arena, path);
    FOLDER(dir, path);
    for (struct dirent *entry; !found && depth < MAX_DEPTH && (entry = folder_next(&dir));)
        found = entry->d_type == DT_DIR &&
                holds_git_dir(path_join(&arena, path, entry->d_name), depth + 1);
    return found;
}

static void guard_git_dir(size_t parent, const char *name) {
    static const char *const names[] = {"commondir", "config", "config.worktree", "gitdir",
                                        "hooks"};
    size_t git_dir = guards_add(parent, name, GUARD_PIN);
    for (size_t i = 0; i < COUNT(names); i++)
        guards_add(git_dir, names[i], GUARD_EXCLUSIVE);
    guards_add(git_dir, "modules", GUARD_GIT_DIRS);
}

bool git_adopt(size_t guard) {
    SCRATCH_ARENA(arena);
    struct plan_guard own = init.plan.guards.at[guard];
    const char *folder = path_join(&arena, init.plan.mounts.at[own.mount].guest, own.path);
    bool is_finished = true;
    LOOK_IN(&arena, dir, folder);
    for (struct dirent *entry; (entry = folder_next(&dir));) {
        if (entry->d_type != DT_DIR || guards_find_child(guard, entry->d_name) != NO_PARENT)
            continue;
        const char *path = path_join(&arena, folder, entry->d_name);
        if (is_git_dir(&arena, path))
            guard_git_dir(guard, entry->d_name);
        else if (holds_git_dir(path, 0))
            guards_add(guard, entry->d_name, GUARD_GIT_DIRS);
        else
            is_finished = false;
    }
    must_be_whole(&arena);
    return is_finished;
}
