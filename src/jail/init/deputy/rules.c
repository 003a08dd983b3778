#include "jail/init/deputy/rules.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/folder.h"
#include "base/look.h"
#include "base/path.h"
#include "base/text.h"
#include "jail/init/init.h"
#include "jail/init/moved.h"
#include "jail/init/own_folders.h"
#include "jail/init/ruleset.h"

struct mixed_folder {
    const char *path;
    uint64_t changed;
};

typedef LIST(struct mixed_folder) mixed_list;

static struct arena arena;
static mixed_list mixed_folders;

static uint64_t time_of_change(const char *path) {
    struct stat info = {0};
    look_lstat(&arena, path, &info);
    return nanoseconds_of(info.st_mtim);
}

static void allow_all_but(const text_list *hidden, const char *path, mode_t type) {
    text_list inside = {0};
    FOR_EACH (other, *hidden) {
        if (text_equal(*other, path))
            return;
        if (path_below(path, *other))
            LIST_ADD(&arena, &inside, *other);
    }
    if (!inside.count) {
        ruleset_allow_path(init.divider, path, type, LANDLOCK_READ);
        return;
    }
    LIST_ADD(&arena, &mixed_folders, (struct mixed_folder){path, time_of_change(path)});
    LOOK_IN(&arena, folder, path);
    for (struct dirent *entry; (entry = folder_next(&folder));)
        if (entry->d_type == DT_DIR || entry->d_type == DT_REG)
            allow_all_but(&inside, path_join(&arena, path, entry->d_name), DTTOIF(entry->d_type));
}

void deputy_make_rules(void) {
    arena_free(&arena);
    arena = (struct arena){0};
    mixed_folders = (mixed_list){0};
    drop_fd(&init.divider);
    init.divider = must(landlock_sealed_ruleset(init.landlock_abi), "make a Landlock ruleset");
    text_list hidden = {0};
    FOR_EACH (guard, init.plan.guards)
        if (guard->kind == GUARD_HIDE)
            LIST_ADD(&arena, &hidden,
                     path_join(&arena, init.plan.mounts.at[guard->mount].guest, guard->path));
    init.hides_files = hidden.count;
    moved_list(&arena, &hidden);
    if (init_has_own_root() && !hidden.count)
        ruleset_allow(init.divider, init.root, S_IFDIR, LANDLOCK_LIST);
    /* The ruleset that init is in names the few files of /etc. */
    allow_all_but(&hidden, "/etc", S_IFDIR);
    FOR_EACH (mount, init.plan.mounts) {
        if (S_ISCHR(mount->type) || S_ISBLK(mount->type))
            ruleset_allow_path(init.divider, mount->guest, mount->type,
                               mount->writable ? LANDLOCK_WRITE : LANDLOCK_READ);
        else if (!mount->in_bulk && !S_ISSOCK(mount->type))
            allow_all_but(&hidden, mount->guest, mount->type);
    }
    const struct own_folder *own;
    for (size_t i = 0; !*init.limits.own_root && (own = own_folder(i)); i++)
        allow_all_but(&hidden, own->path, S_IFDIR);
    if (*init.limits.own_root)
        ruleset_allow_path(init.divider, init.limits.own_root, S_IFDIR, LANDLOCK_READ);
    ruleset_allow_devices(init.divider);
    ruleset_allow(init.divider, init.proc, S_IFDIR, LANDLOCK_LIST);
    ruleset_allow(init.divider, init.worker, S_IFREG, LANDLOCK_READ);
    ruleset_allow(init.divider, init.component_worker, S_IFREG, LANDLOCK_READ);
    must_be_whole(&arena);
}

bool deputy_rules_are_stale(void) {
    FOR_EACH (folder, mixed_folders)
        if (time_of_change(folder->path) != folder->changed)
            return true;
    return false;
}
