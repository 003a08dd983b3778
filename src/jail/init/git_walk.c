#include "jail/init/git_walk.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/folder.h"
#include "base/path.h"
#include "base/text.h"
#include "jail/init/git_disarm.h"
#include "jail/init/guest_time.h"
#include "jail/init/init.h"

/* In folder entries. */
enum { LEAF_COST = 8, FOLDER_COST = 24, MAX_NEAREST = 256 };
/* A folder has these links, and one more for each folder in it. */
enum { OWN_LINKS = 2 };
enum { ROOT_WORK_DIR, ROOT_ITS_REPOSITORY, ROOT_FIRST_MOUNT };

struct level {
    struct level *above;
    struct arena arena;
    struct place place; /* Its descriptor is the listing's. */
    struct folder listing;
    bool counts_links;
    _Alignas(max_align_t) char storage[1024]; /* The arena's, enough for a usual path. */
};

/* Left levels are used again, since musl would map and unmap each. */
static struct level *spare_levels;

static struct walk {
    struct level *deepest;
    size_t next_root, cost;
    bool is_running, must_repeat;
} walk;

/* Other file systems make up a folder's count of links. */
static bool counts_links(int folder) {
    struct statfs system;
    return fstatfs(folder, &system) == 0 &&
           (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
            system.f_type == TMPFS_MAGIC);
}

static void leave(void) {
    struct level *level = walk.deepest;
    walk.deepest = level->above;
    folder_close(&level->listing);
    arena_free(&level->arena);
    level->above = spare_levels;
    spare_levels = level;
}

static void enter(const struct place *parent, const char *name, guard_note_fn *note) {
    struct level *level = spare_levels, *above = walk.deepest;
    if (level)
        spare_levels = level->above;
    else
        level = must_resize(NULL, 1, sizeof *level);
    level->above = above;
    level->arena = (struct arena){.next = level->storage, .left = sizeof level->storage};
    level->place = place_to_list(&level->arena, parent, name);
    level->counts_links = above && above->place.info.st_dev == level->place.info.st_dev
                              ? above->counts_links
                              : counts_links(level->place.fd);
    folder_adopt(&level->listing, level->place.fd);
    walk.deepest = level;
    walk.cost += FOLDER_COST;
    if (level->place.fd >= 0)
        git_disarm_folder(&level->place, note);
}

static bool lacks(const struct level *level, const char *folder, const char *name) {
    SCRATCH_ARENA(arena);
    struct stat info;
    const char *path = path_join(&arena, folder, name);
    return fstatat(level->place.fd, path, &info, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT;
}

/* Most files lie in folders that hold no other, and those need not be listed. */
static bool is_plain_leaf(const struct level *level, const char *name) {
    struct stat info;
    walk.cost += LEAF_COST;
    return level->counts_links && fstatat(level->place.fd, name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
           info.st_dev == level->place.info.st_dev && info.st_nlink == OWN_LINKS &&
           lacks(level, name, ".git") && (!guest_time_covers(&info) || lacks(level, name, "HEAD"));
}

/* No path reaches so deep, but a later guest could move it up, and its files would be old by then.
 * So a guest's folder goes to the top now, where the next round finds it. */
static void hoist(const struct level *level, const char *name, guard_note_fn *note) {
    const struct level *top = level;
    bool has_changed = guest_time_covers(&level->place.info);
    for (; top->above; top = top->above)
        has_changed |= guest_time_covers(&top->above->place.info);
    SCRATCH_ARENA(arena);
    const char *aside =
        note && has_changed ? place_move_to(&arena, &level->place, name, &top->place) : NULL;
    if (aside)
        note(NOTE_MOVED_ASIDE, path_join(&arena, top->place.host, aside));
    walk.must_repeat |= aside != NULL;
}

static void enter_next_root(guard_note_fn *note) {
    size_t index = walk.next_root++;
    const char *host = init.plan.work_dir;
    if (index >= ROOT_FIRST_MOUNT + init.plan.mounts.count) {
        walk = (struct walk){.cost = walk.cost, .is_running = walk.must_repeat};
        return;
    }
    if (index >= ROOT_FIRST_MOUNT) {
        const struct plan_mount *mount = &init.plan.mounts.at[index - ROOT_FIRST_MOUNT];
        if (!place_is_in(mount) || text_equal(mount->host, host))
            return;
        host = mount->host;
    }
    SCOPED(place_close) struct place root = place_at(host);
    if (root.fd >= 0)
        enter(&root, index == ROOT_ITS_REPOSITORY ? ".git" : ".", note);
}

static void take_entry(struct level *level, guard_note_fn *note) {
    const struct dirent *entry = folder_next(&level->listing);
    walk.cost++;
    if (!entry) {
        leave();
        return;
    }
    const char *name = entry->d_name;
    bool comes_later = !level->above && git_walk_is_in_work_dir() && text_equal(name, ".git");
    if (entry->d_type != DT_DIR || comes_later ||
        (!text_equal(name, ".git") && is_plain_leaf(level, name)))
        return;
    if (strlen(level->place.host) >= PATH_MAX)
        hoist(level, name, note);
    else
        enter(&level->place, name, note);
}

void git_walk_restart(void) {
    while (walk.deepest)
        leave();
    walk = (struct walk){.is_running = true};
}

bool git_walk_is_running(void) {
    return walk.is_running;
}

bool git_walk_is_in_work_dir(void) {
    return walk.is_running && walk.next_root - (walk.deepest != NULL) == ROOT_WORK_DIR;
}

size_t git_walk_advance(size_t budget, guard_note_fn *note) {
    bool began_in_work_dir = git_walk_is_in_work_dir();
    for (walk.cost = 0;
         walk.is_running && walk.cost < budget && began_in_work_dir == git_walk_is_in_work_dir();) {
        if (walk.deepest)
            take_entry(walk.deepest, note);
        else
            enter_next_root(note);
    }
    return walk.cost;
}

void git_walk_learn_nearest(void) {
    SCOPED(place_close) struct place root = place_at(init.plan.work_dir);
    if (root.fd < 0)
        return;
    git_disarm_folder(&root, NULL);
    SCOPED(folder_close) struct folder listing;
    folder_adopt(&listing, place_open(&root, ".", O_RDONLY | O_DIRECTORY));
    size_t count = 0;
    for (struct dirent *entry; count++ < MAX_NEAREST && (entry = folder_next(&listing));) {
        SCRATCH_ARENA(arena);
        struct stat info;
        if (entry->d_type != DT_DIR ||
            !place_stat(&root, path_join(&arena, entry->d_name, ".git"), &info))
            continue;
        SCOPED(place_close) struct place tree = place_below(&arena, &root, entry->d_name);
        if (tree.fd >= 0)
            git_disarm_folder(&tree, NULL);
    }
}
