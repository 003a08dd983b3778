#include "jail/init/guards.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "jail/init/census.h"
#include "jail/init/git_adopt.h"
#include "jail/init/git_sweep.h"
#include "jail/init/init.h"
#include "jail/init/mounts.h"
#include "jail/init/moved.h"
#include "jail/init/overlay.h"

/* Some editors save by removing a file and writing it anew. */
#define SAVE_TIME SECOND
#define HIDDEN_FILE "file"
#define HIDDEN_DIR "dir"

enum { MAX_ATTEMPTS = 100, MAX_ENTRIES = 50000 };

/* What is known of each of the plan's guards. */
static struct state {
    struct identity seen;
    int folder;   /* Open and watched, if other guards lie in it. */
    int original; /* Likewise the host's, in a stage, whose overlay tells nothing of the host. */
    int shadow;   /* For a mount's root, once something in it is pinned. */
    int hidden;   /* Under the deputy or in a stage, the host's file that it hides. */
    bool has_children, suspect, applied;
    bool appeared; /* During a call, whose end it waits for to be guarded. */
    uint64_t lost_at;
} *states;

static bool has_started, any_suspect, any_appeared, call_has_ended;
/* A folder that is no repository yet has no watch, so it is looked at before each call. */
static bool awaits_git_dir;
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

/* Init's power over modes ends where a folder has another group, so a guest could close one to keep
 * what it planted there. That costs the guests their lives. Returns whether to try again. */
static bool force_open(int folder, int attempt) {
    struct stat info;
    if (errno != EACCES || attempt == MAX_ATTEMPTS || fstat(folder, &info) < 0)
        return false;
    census_signal_all(SIGKILL);
    return fchmod(folder, (info.st_mode & 07777) | S_IRWXU) == 0;
}

static struct identity identify(size_t index) {
    int parent = states[guard_at(index)->parent].folder;
    struct identity found = {0};
    bool done = parent < 0;
    for (int attempt = 0; !done && (attempt == 0 || force_open(parent, attempt)); attempt++)
        done = mount_identify(parent, path_name(guard_at(index)->path), &found);
    kept(done, index);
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
    if (states[index].applied || guard->kind > GUARD_GIT_DIRS)
        return;
    states[index].applied = init_has_deputy();
    if (init_has_deputy())
        return;
    SCOPED(drop_fd) int place =
        file_open(shadow_of(index), guard->path, O_PATH, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
    SCOPED(drop_fd) int mount = place < 0 ? -1 : mount_copy(place, "", 0, place, "");
    states[index].applied = kept(mount >= 0, index);
}

static void cover_by_mount(size_t index, bool is_dir) {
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
}

static int open_hidden(size_t index) {
    const struct plan_guard *guard = guard_at(index);
    return init_has_deputy()
               ? openat(states[guard->parent].folder, path_name(guard->path),
                        O_PATH | O_NOFOLLOW | O_CLOEXEC)
               : overlay_open_original(host_path(index, "").text, O_PATH | O_NOFOLLOW);
}

/* The deputy asks what is applied, and needs no mount. */
static void cover(size_t index, bool is_dir) {
    const struct plan_guard *guard = guard_at(index);
    if (init_has_deputy())
        states[index].applied = true;
    else
        cover_by_mount(index, is_dir);
    if (guard->kind == GUARD_HIDE)
        states[index].hidden = open_hidden(index);
    pin(guard->parent);
}

static void move_aside(size_t index) {
    int parent = states[guard_at(index)->parent].folder;
    const char *name = path_name(guard_at(index)->path);
    char ending[40], aside[NAME_MAX + 1];
    snprintf(ending, sizeof ending, ASIDE_FORMAT, clock_read(CLOCK_REALTIME));
    snprintf(aside, sizeof aside, "%s%s", name, ending);
    bool done = false;
    for (int attempt = 0; !done && (attempt == 0 || force_open(parent, attempt)); attempt++)
        done = renameat(parent, name, parent, aside) == 0;
    if (kept(done, index))
        take_note(NOTE_MOVED_ASIDE, host_path(index, ending).text);
    states[index].seen = (struct identity){0};
}

static bool start_watching(int folder) {
    return folder >= 0 && fcntl(folder, F_SETSIG, GUARD_SIGNAL) == 0 &&
           fcntl(folder, F_NOTIFY, DN_CREATE | DN_DELETE | DN_MULTISHOT) == 0;
}

static void watch(size_t index, int dir, const char *name) {
    int *folder = &states[index].folder;
    *folder = file_open(dir, name, O_RDONLY | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    /* Without a namespace, init has no power over the mode that a guest has left. */
    struct stat info;
    if (*folder < 0 && errno == EACCES && fstatat(dir, name, &info, AT_SYMLINK_NOFOLLOW) == 0) {
        SCOPED(drop_fd) int closed = file_open(dir, name, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
        fchmodat(init.proc, own_fd_link(closed).text, (info.st_mode & 07777) | S_IRWXU, 0);
        *folder = file_open(closed, ".", O_RDONLY | O_DIRECTORY, 0);
    }
    /* Something else took the folder's place just now; its parent's watch will tell. */
    if (*folder < 0 && (errno == ENOTDIR || errno == ELOOP))
        return;
    kept(start_watching(*folder), index);
    if (*init.plan.stage)
        states[index].original =
            overlay_open_original(host_path(index, "").text, O_RDONLY | O_DIRECTORY);
    kept(states[index].original < 0 || start_watching(states[index].original), index);
}

static void apply(size_t index, bool is_dir) {
    const struct plan_guard *guard = guard_at(index);
    bool only_leads_on = guard->on_the_way || guard->kind == GUARD_GIT_DIRS;
    if (guard->kind > GUARD_GIT_DIRS || (!is_dir && !only_leads_on))
        cover(index, is_dir);
    else if (!only_leads_on)
        pin(index);
}

static void mend(size_t index) {
    const struct plan_guard *guard = guard_at(index);
    struct state *state = &states[index];
    struct identity now = identify(index);
    bool is_due = state->appeared && call_has_ended, is_dir = S_ISDIR(now.type);
    if (is_unchanged(index, now) && !is_due)
        return;
    if (state->applied)
        state->lost_at = clock_now();
    bool by_guest = take_note && (!state->lost_at || clock_now() - state->lost_at > SAVE_TIME);
    bool is_new = now.type != state->seen.type;
    state->seen = now;
    state->applied = state->appeared = false;
    drop_fd(&state->folder);
    if (state->hidden >= 0)
        moved_keep_hidden(take_fd(&state->hidden));
    drop_fd(&state->original);
    if (!now.type)
        return;

    if (by_guest && guard->kind == GUARD_EXCLUSIVE) {
        /* That is how `git submodule update` fills an empty submodule. */
        if (S_ISREG(now.type) && text_equal(path_name(guard->path), ".git"))
            git_sweep_expect_staged();
        else
            move_aside(index);
        return;
    }
    bool is_reported =
        guard->kind == GUARD_READ_ONLY || (guard->kind == GUARD_PIN && S_ISLNK(now.type));
    if (by_guest && is_new && is_reported)
        take_note(NOTE_APPEARED, host_path(index, "").text);
    /* A guest may finish writing what it began. */
    if (!by_guest || guard->kind == GUARD_HIDE ||
        (guard->kind == GUARD_READ_ONLY && call_has_ended))
        apply(index, is_dir);
    else
        state->appeared = guard->kind == GUARD_READ_ONLY;
    if (is_dir && (state->has_children || guard->kind == GUARD_GIT_DIRS))
        watch(index, states[guard->parent].folder, path_name(guard->path));
}

static void add_state(size_t index) {
    const struct plan_guard *guard = guard_at(index);
    states[index] = (struct state){.folder = -1, .original = -1, .shadow = -1, .hidden = -1};
    if (guard->parent != NO_PARENT)
        states[guard->parent].has_children = true;
    else
        watch(index, AT_FDCWD, init.plan.mounts.at[guard->mount].guest);
}

static size_t append_guard(struct plan_guard guard) {
    size_t index = init.plan.guards.count;
    LIST_ADD(&init.arena, &init.plan.guards, guard);
    must_be_whole(&init.arena);
    if (index == MAX_ENTRIES)
        init_fail(HUTCH_LIMIT, "too many new names to guard; open a new sandbox");
    states = must_resize(states, index + 1, sizeof *states);
    add_state(index);
    return index;
}

size_t guards_add(size_t parent, const char *name, enum guard_kind kind) {
    const char *path = path_join(&init.arena, guard_at(parent)->path, name);
    return append_guard((struct plan_guard){path, guard_at(parent)->mount, parent, kind,
                                            kind == GUARD_PIN,
                                            .takes_git_settings = kind == GUARD_EXCLUSIVE});
}

/* Some file systems know a name by other spellings: in another case, or a short form with a "~". */
static bool is_named(size_t index, const char *name) {
    const char *own = path_name(guard_at(index)->path);
    if (text_equal(own, name))
        return true;
    bool may_be_alias = strcasecmp(own, name) == 0;
    for (const char *at = name; *at; at++)
        may_be_alias |= *at == '~' || (unsigned char)*at > '~';
    struct identity found;
    return may_be_alias && mount_identify(states[guard_at(index)->parent].folder, name, &found) &&
           found.inode == states[index].seen.inode;
}

/* Children come after their parent. */
size_t guards_find_child(size_t parent, const char *name) {
    for (size_t i = parent + 1; i < init.plan.guards.count; i++)
        if (guard_at(i)->parent == parent && is_named(i, name))
            return i;
    return NO_PARENT;
}

/* The first guard in a mount is that of its root. Returns NO_PARENT if it has none. */
static size_t root_of(const struct plan_mount *mount) {
    for (size_t i = 0; i < init.plan.guards.count; i++)
        if (&init.plan.mounts.at[guard_at(i)->mount] == mount)
            return i;
    return NO_PARENT;
}

static bool may_have_new_git_dirs(size_t index) {
    return guard_at(index)->kind == GUARD_GIT_DIRS && !take_note && states[index].folder >= 0;
}

bool guards_hide(const struct plan_mount *mount, const char *below) {
    SCRATCH_ARENA(arena);
    size_t at = root_of(mount);
    if (at == NO_PARENT)
        at = append_guard((struct plan_guard){"", (size_t)(mount - init.plan.mounts.at), NO_PARENT,
                                              GUARD_PIN, true});
    char *rest = (char *)arena_text(&arena, below);
    for (const char *name; !arena.failed && (name = strsep(&rest, "/"));) {
        size_t parent = at;
        at = guards_find_child(parent, name);
        if (at == NO_PARENT)
            at = guards_add(parent, name, GUARD_PIN);
        if (guard_at(at)->kind == GUARD_HIDE)
            return false;
        if (rest && states[at].folder < 0 && S_ISDIR(states[at].seen.type))
            watch(at, states[parent].folder, name);
    }
    must_be_whole(&arena);
    init.plan.guards.at[at].kind = GUARD_HIDE;
    states[at].seen = (struct identity){0};
    return true;
}

/* An overlay keeps a mask at the name where it was put, whatever the host does below. */
static void track_hidden(size_t index) {
    SCOPED(drop_fd) int now = open_hidden(index);
    int *before = &states[index].hidden;
    struct stat old, new;
    if (*before >= 0 && fstat(*before, &old) == 0 &&
        (now < 0 || fstat(now, &new) < 0 || !file_is_same(&old, &new)))
        moved_keep_hidden(take_fd(before));
    if (*before < 0)
        *before = take_fd(&now);
}

static bool follow_hidden_files(void) {
    for (size_t i = 0; i < init.plan.guards.count; i++)
        if (guard_at(i)->kind == GUARD_HIDE && states[guard_at(i)->parent].suspect)
            track_hidden(i);
    return moved_hide_again();
}

static void mend_all(void) {
    any_appeared = false;
    awaits_git_dir &= take_note != NULL;
    for (size_t i = 0; i < init.plan.guards.count; i++) {
        if (guard_at(i)->parent != NO_PARENT)
            mend(i);
        any_appeared |= states[i].appeared;
        if (may_have_new_git_dirs(i) && has_started)
            awaits_git_dir |= !git_adopt(i);
    }
}

void guards_start(void) {
    states = must_resize(NULL, init.plan.guards.count, sizeof *states);
    for (size_t i = 0; i < init.plan.guards.count; i++)
        add_state(i);
    mend_all();
    has_started = true;
}

void guards_suspect(int folder) {
    for (size_t i = 0; i < init.plan.guards.count; i++)
        states[i].suspect |=
            folder < 0 || states[i].folder == folder || states[i].original == folder;
    any_suspect = true;
}

/* Whether the host has made a guarded name that a stage still takes for missing. */
static bool stage_lags_behind(void) {
    for (size_t i = 0; i < init.plan.guards.count; i++) {
        size_t parent = guard_at(i)->parent;
        struct stat info;
        if (parent != NO_PARENT && states[parent].suspect && states[parent].original >= 0 &&
            !states[i].seen.type &&
            fstatat(states[parent].original, path_name(guard_at(i)->path), &info,
                    AT_SYMLINK_NOFOLLOW) == 0)
            return true;
    }
    return false;
}

void guards_check(guard_note_fn *note, bool after_call) {
    bool changed = (after_call && any_appeared) || (!note && awaits_git_dir);
    if (!any_suspect && !changed)
        return;
    take_note = note;
    call_has_ended = after_call;
    bool has_followed = *init.plan.stage && follow_hidden_files();
    if (has_followed || stage_lags_behind())
        overlay_refresh();
    changed |= has_followed;
    for (size_t i = 0; !changed && i < init.plan.guards.count; i++) {
        size_t parent = guard_at(i)->parent;
        changed =
            (parent != NO_PARENT && states[parent].suspect && !is_unchanged(i, identify(i))) ||
            (states[i].suspect && may_have_new_git_dirs(i));
    }
    for (size_t i = 0; i < init.plan.guards.count; i++)
        states[i].suspect = false;
    any_suspect = false;
    /* What a guest left must be disarmed before a mount keeps it as it is. */
    if (changed && (!note || (after_call && any_appeared)))
        git_sweep_complete();
    if (changed)
        run_unconfined(mend_all);
}

/* Every guarded repository has a guard of that name. */
bool guards_any_git_dir(bool (*test)(int git_dir)) {
    FOR_EACH (guard, init.plan.guards)
        if (text_equal(path_name(guard->path), "commondir") && states[guard->parent].folder >= 0 &&
            test(states[guard->parent].folder))
            return true;
    return false;
}

bool guards_keep_git_config(const struct stat *folder, const char *name) {
    for (size_t i = 0; i < init.plan.guards.count; i++) {
        const struct plan_guard *guard = guard_at(i);
        struct stat info;
        if (guard->takes_git_settings && states[i].applied &&
            text_equal(path_name(guard->path), name) &&
            fstat(states[guard->parent].folder, &info) == 0 && file_is_same(&info, folder))
            return true;
    }
    return false;
}

enum guard_effect guards_effect_at(const struct plan_mount *mount, const char *path) {
    size_t at = root_of(mount);
    enum guard_effect effect = EFFECT_NONE;
    for (const char *rest = path_below(mount->guest, path); *rest && at != NO_PARENT;) {
        char name[NAME_MAX + 1];
        size_t length = strcspn(rest, "/");
        snprintf(name, sizeof name, "%.*s", (int)length, rest);
        rest += length + (rest[length] == '/');
        at = guards_find_child(at, name);
        if (at == NO_PARENT || !states[at].applied)
            continue;
        if (guard_at(at)->kind == GUARD_HIDE)
            return EFFECT_HIDDEN;
        if (guard_at(at)->kind > GUARD_GIT_DIRS || !S_ISDIR(states[at].seen.type))
            effect = EFFECT_READ_ONLY;
        else if (!*rest && effect == EFFECT_NONE)
            effect = EFFECT_PINNED;
    }
    return effect;
}
