#include "jail/init/guards.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "jail/init/init.h"
#include "jail/init/mounts.h"

/* Some editors save by removing a file and writing it anew. */
#define SAVE_TIME SECOND
#define HIDDEN_FILE "file"
#define HIDDEN_DIR "dir"

/* What is known of each of the plan's guards. */
static struct state {
    struct identity seen;
    int folder; /* Open and watched, if other guards lie in it. */
    int shadow; /* For a mount's root, once something in it is pinned. */
    bool has_children, suspect, applied;
    uint64_t lost_at;
} *states;

static bool any_suspect;
static guard_note_fn *take_note;

static const struct plan_guard *guard_at(size_t index) {
    return &init.plan.guards.at[index];
}

struct shown_path {
    char text[PATH_MAX];
};

static struct shown_path host_path(size_t index, const char *ending) {
    struct shown_path path;
    snprintf(path.text, sizeof path.text, "%s/%s%s",
             init.plan.mounts.at[guard_at(index)->mount].host, guard_at(index)->path, ending);
    return path;
}

/* A guard that cannot be kept ends the sandbox. A name that has just gone needs none. */
static bool kept(bool succeeded, size_t index) {
    if (!succeeded && errno != ENOENT)
        init_fail(HUTCH_SYSTEM, "cannot guard %s: %m", host_path(index, "").text);
    return succeeded;
}

static struct identity identify(size_t index) {
    int parent = states[guard_at(index)->parent].folder;
    struct identity found = {0};
    if (parent >= 0)
        kept(mount_identify(parent, path_name(guard_at(index)->path), &found), index);
    return found;
}

static bool is_unchanged(size_t index, struct identity now) {
    struct identity seen = states[index].seen;
    return now.type == seen.type && now.inode == seen.inode && now.mount == seen.mount;
}

/* Nobody may read a mask, so no tool takes a hidden file for an empty one. */
static int mount_mask(bool is_dir, int dir, const char *name) {
    static bool made[2];
    const char *mask = is_dir ? HIDDEN_DIR : HIDDEN_FILE;
    if (!made[is_dir])
        must(is_dir ? mkdirat(init.attic, mask, 0) : mknodat(init.attic, mask, S_IFREG, 0),
             "make a mask");
    made[is_dir] = true;
    return mount_copy(init.attic, mask, MOUNT_ATTR_RDONLY, dir, name);
}

static int shadow_of(size_t index) {
    while (guard_at(index)->parent != NO_PARENT)
        index = guard_at(index)->parent;
    if (states[index].shadow < 0) {
        char name[24];
        snprintf(name, sizeof name, "%zu", index);
        must(mkdirat(init.attic, name, 0), "make a place for a guard");
        states[index].shadow =
            must(mount_copy(states[index].folder, "", 0, init.attic, name), "copy a grant");
    }
    return states[index].shadow;
}

/* The kernel lets nobody rename or remove a folder that has a mount on it anywhere in the
 * namespace. So the mount goes on an unreachable copy of the grant: on the folder that guests see,
 * it would make moves and hard links across that folder's edge fail. */
static void pin(size_t index) {
    const struct plan_guard *guard = guard_at(index);
    if (guard->parent == NO_PARENT || !init.plan.mounts.at[guard->mount].writable)
        return;
    pin(guard->parent);
    /* A read-only folder is pinned already. */
    if (states[index].applied || guard->kind != GUARD_PIN)
        return;
    SCOPED(drop_fd) int place =
        file_open(shadow_of(index), guard->path, O_PATH, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
    SCOPED(drop_fd) int mount = place < 0 ? -1 : mount_copy(place, "", 0, place, "");
    states[index].applied = kept(mount >= 0, index);
}

static void cover(size_t index, bool is_dir) {
    const struct plan_guard *guard = guard_at(index);
    int parent = states[guard->parent].folder;
    const char *name = path_name(guard->path);
    SCOPED(drop_fd) int mount = -1;
    /* A grant that is mounted inside a read-only folder stays writable. */
    if (guard->kind == GUARD_HIDE)
        mount = mount_mask(is_dir, parent, name);
    else
        mount = mount_copy(parent, name, 0, parent, name);
    states[index].applied = kept(mount >= 0 && mount_restrict(mount, MOUNT_ATTR_RDONLY), index);
    /* Taken from the mount, not from the name, which the host may have replaced once more. */
    if (states[index].applied)
        kept(mount_identify(mount, "", &states[index].seen), index);
    pin(guard->parent);
}

static void move_aside(size_t index) {
    int parent = states[guard_at(index)->parent].folder;
    const char *name = path_name(guard_at(index)->path);
    char ending[40], aside[NAME_MAX + 1];
    snprintf(ending, sizeof ending, ".from-guest-%" PRIx64, clock_read(CLOCK_REALTIME));
    snprintf(aside, sizeof aside, "%s%s", name, ending);
    if (kept(renameat(parent, name, parent, aside) == 0, index))
        take_note(NOTE_MOVED_ASIDE, host_path(index, ending).text);
    states[index].seen = (struct identity){0};
}

static void watch(size_t index, int dir, const char *name) {
    int *folder = &states[index].folder;
    *folder = file_open(dir, name, O_RDONLY | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    /* Something else took the folder's place just now; its parent's watch will tell. */
    if (*folder < 0 && (errno == ENOTDIR || errno == ELOOP))
        return;
    kept(*folder >= 0 && fcntl(*folder, F_SETSIG, GUARD_SIGNAL) == 0 &&
             fcntl(*folder, F_NOTIFY, DN_CREATE | DN_DELETE | DN_MULTISHOT) == 0,
         index);
}

static void mend(size_t index) {
    const struct plan_guard *guard = guard_at(index);
    struct state *state = &states[index];
    struct identity now = identify(index);
    if (is_unchanged(index, now))
        return;
    if (state->applied)
        state->lost_at = clock_now();
    bool by_guest = take_note && (!state->lost_at || clock_now() - state->lost_at > SAVE_TIME);
    bool is_new = !state->seen.type, is_dir = S_ISDIR(now.type);
    state->seen = now;
    state->applied = false;
    drop_fd(&state->folder);
    if (!now.type)
        return;

    if (by_guest && guard->kind == GUARD_EXCLUSIVE) {
        move_aside(index);
        return;
    }
    if (by_guest && guard->kind != GUARD_HIDE) {
        if (is_new && (guard->kind != GUARD_PIN || S_ISLNK(now.type)))
            take_note(NOTE_APPEARED, host_path(index, "").text);
    } else if (guard->kind != GUARD_PIN || (!is_dir && !guard->on_the_way)) {
        cover(index, is_dir);
    } else if (!guard->on_the_way) {
        pin(index);
    }
    if (state->has_children && is_dir)
        watch(index, states[guard->parent].folder, path_name(guard->path));
}

static void mend_all(void) {
    for (size_t i = 0; i < init.plan.guards.count; i++)
        if (guard_at(i)->parent != NO_PARENT)
            mend(i);
}

void guards_start(void) {
    size_t count = init.plan.guards.count;
    states = must_resize(NULL, count, sizeof *states);
    for (size_t i = 0; i < count; i++) {
        const struct plan_guard *guard = guard_at(i);
        states[i] = (struct state){.folder = -1, .shadow = -1};
        if (guard->parent != NO_PARENT)
            states[guard->parent].has_children = true;
        else
            watch(i, AT_FDCWD, init.plan.mounts.at[guard->mount].guest);
    }
    mend_all();
}

void guards_suspect(int folder) {
    for (size_t i = 0; i < init.plan.guards.count; i++)
        states[i].suspect |= folder < 0 || states[i].folder == folder;
    any_suspect = true;
}

void guards_check(guard_note_fn *note) {
    if (!any_suspect)
        return;
    bool changed = false;
    for (size_t i = 0; !changed && i < init.plan.guards.count; i++) {
        size_t parent = guard_at(i)->parent;
        changed = parent != NO_PARENT && states[parent].suspect && !is_unchanged(i, identify(i));
    }
    for (size_t i = 0; i < init.plan.guards.count; i++)
        states[i].suspect = false;
    any_suspect = false;
    take_note = note;
    if (changed)
        run_unconfined(mend_all);
}
