#include "jail/init/git_disarm.h"

#include <fcntl.h>
#include <limits.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/text.h"
#include "git/keys.h"
#include "git/layout.h"
#include "jail/init/git_trust.h"
#include "jail/init/guest_time.h"

struct visit {
    struct arena *arena;
    guard_note_fn *note;      /* NULL if nothing is to be changed. */
    const struct place *tree; /* Set if a guest has led git from there to the repository. */
    bool is_distrusted;       /* All in the repository counts as a guest's, whatever its time. */
    bool is_unsafe;           /* The way from `tree` leads to what cannot be disarmed. */
};

static bool is_guests(const struct visit *visit, const struct place *folder, const char *name,
                      const struct stat *info) {
    return git_trust_is_guests(folder, name, info, visit->is_distrusted);
}

static void move_aside(const struct visit *visit, const struct place *folder, const char *name) {
    const char *aside = visit->note ? place_move_to(visit->arena, folder, name, folder) : NULL;
    if (aside)
        visit->note(NOTE_MOVED_ASIDE, path_join(visit->arena, folder->host, aside));
}

static void check_hooks(struct visit visit, const struct place *git_dir) {
    struct stat info;
    if (!place_stat(git_dir, "hooks", &info) || !git_trust_is_guests(git_dir, "hooks", &info, true))
        return;
    SCOPED(folder_close) struct folder dir;
    folder_adopt(&dir, place_open(git_dir, "hooks", O_RDONLY | O_DIRECTORY));
    if (dir.fd < 0 && is_guests(&visit, git_dir, "hooks", &info))
        move_aside(&visit, git_dir, "hooks");
    struct place hooks = {dir.fd, path_join(visit.arena, git_dir->host, "hooks"), info};
    /* A folder that is moved here brings old files with it. */
    visit.is_distrusted |= guest_time_covers(&info) && guest_time_covers(&git_dir->info);
    for (struct dirent *entry; (entry = folder_next(&dir));)
        if (git_is_hook_name(entry->d_name) && place_stat(&hooks, entry->d_name, &info) &&
            is_guests(&visit, &hooks, entry->d_name, &info))
            move_aside(&visit, &hooks, entry->d_name);
}

/* The path in a link, or in a file such as .git after `prefix`. Empty if it cannot be read, and
 * NULL if git would follow it nowhere. */
static const char *read_pointer(struct arena *arena, const struct place *folder, const char *name,
                                const struct stat *info, const char *prefix) {
    char text[PATH_MAX];
    bool is_link = S_ISLNK(info->st_mode);
    SCOPED(drop_fd) int file = S_ISREG(info->st_mode) ? place_open(folder, name, O_RDONLY) : -1;
    ssize_t size =
        is_link ? readlinkat(folder->fd, name, text, sizeof text) : read(file, text, sizeof text);
    if (size < 0 || size == sizeof text || (is_link && !*prefix))
        return "";
    return is_link ? arena_slice(arena, text, (size_t)size)
                   : git_pointer_parse(arena, text, (size_t)size, prefix);
}

static struct place follow(struct arena *arena, const struct place *from, const char *path) {
    return path && *path ? place_follow(arena, from, path) : NO_PLACE;
}

struct place git_dir_of(struct arena *arena, const struct place *tree) {
    struct stat info;
    if (!place_stat(tree, ".git", &info))
        return NO_PLACE;
    if (S_ISDIR(info.st_mode))
        return place_below(arena, tree, ".git");
    return follow(arena, tree, read_pointer(arena, tree, ".git", &info, GIT_DIR_PREFIX));
}

/* A submodule's repository names its work tree. Any other could be a folder that the host's
 * `git checkout` must not write to. */
static bool is_own_work_tree(struct arena *arena, const struct place *git_dir,
                             const struct git_entry *entry) {
    if (!text_equal(entry->name, "core.worktree"))
        return false;
    SCOPED(place_close) struct place tree = follow(arena, git_dir, entry->value);
    SCOPED(place_close) struct place back = tree.fd < 0 ? NO_PLACE : git_dir_of(arena, &tree);
    return back.fd >= 0 && text_equal(back.host, git_dir->host);
}

/* The guest's file goes first, so that the repository is safe whatever fails afterwards. */
static void replace_config(const struct visit *visit, const struct place *git_dir, const char *name,
                           const struct git_config *kept, mode_t mode, const char *key) {
    const char *aside = visit->note ? place_move_to(visit->arena, git_dir, name, git_dir) : NULL;
    if (!aside)
        return;
    SCOPED(buffer_free) struct buffer text = {.limit = SIZE_MAX / 2};
    const char *comment = arena_format(
        visit->arena, "# Hutch kept the settings of %s that are known to run nothing.\n", aside);
    buffer_put(&text, comment, strlen(comment));
    git_config_write(kept, &text);
    SCOPED(drop_fd) int file =
        openat(git_dir->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode & 0666);
    if (file >= 0 && !text.failed)
        file_write_all(file, text.data, text.length);
    visit->note(NOTE_CONFIG_DISARMED,
                arena_format(visit->arena, "%.200s\n%s/%s", key, git_dir->host, aside));
}

static bool finds_hook_in(struct arena *arena, const struct place *tree,
                          const struct git_entry *entry) {
    const char *path = git_status_hook_of(arena, entry);
    if (!path)
        return false;
    SCOPED(drop_fd) int hook = place_open(tree, path, O_PATH);
    return hook >= 0 || errno != ENOENT;
}

static bool may_stay(const struct visit *visit, const struct place *git_dir,
                     const struct git_entry *entry, bool by_guest) {
    if (git_entry_is_harmless(entry) || git_entry_is_layout(entry) ||
        is_own_work_tree(visit->arena, git_dir, entry))
        return true;
    if (!by_guest)
        git_trust_learn_setting(git_dir, entry);
    return !by_guest || (!visit->is_distrusted && git_trust_knows_setting(git_dir, entry));
}

static void check_config(struct visit *visit, const struct place *git_dir, const char *name) {
    struct stat info;
    if (!place_stat(git_dir, name, &info) || (!visit->tree && place_is_guarded(git_dir, name)))
        return;
    bool by_guest = is_guests(visit, git_dir, name, &info);
    SCOPED(drop_fd) int file = S_ISREG(info.st_mode) ? place_open(git_dir, name, O_RDONLY) : -1;
    if (file < 0) {
        if (by_guest)
            move_aside(visit, git_dir, name);
        return;
    }
    SCOPED(buffer_free) struct buffer text = {0};
    struct git_config found = {0}, kept = {0};
    git_config_read_one(visit->arena, &found, file, &text);
    /* What was read is the host's only if the file was still old afterwards. */
    by_guest = by_guest || fstat(file, &info) < 0 || is_guests(visit, git_dir, name, &info);
    const char *risky = NULL;
    FOR_EACH (entry, found.entries) {
        if (!may_stay(visit, git_dir, entry, by_guest)) {
            risky = risky ? risky : entry->name;
            continue;
        }
        LIST_ADD(visit->arena, &kept.entries, *entry);
        if (visit->tree)
            visit->is_unsafe |= finds_hook_in(visit->arena, visit->tree, entry);
    }
    if (risky || (found.malformed && by_guest))
        replace_config(visit, git_dir, name, &kept, info.st_mode, risky ? risky : "");
}

/* Whether a guest may have laid the way of a pointer that leads out of sight or through a link. */
static bool is_misled(struct arena *arena, const struct place *from, const char *path) {
    if (git_trust_path_may_be_new(from) && *path != '/')
        return true;
    const char *way = path_tidy(arena, path_join(arena, from->host, path));
    for (; way[0] && way[1]; way = path_parent(arena, way)) {
        SCOPED(place_close) struct place last = place_at(path_parent(arena, way));
        struct stat info;
        if (last.fd >= 0)
            return place_stat(&last, path_name(way), &info) && S_ISLNK(info.st_mode) &&
                   (guest_time_covers(&info) || git_trust_path_may_be_new(&last));
    }
    return false;
}

/* Opens the repository that the file or link `name` in `from` leads to, and weighs it. A guest's
 * pointer to what cannot be checked is moved aside. */
static struct place take_pointer(struct visit *visit, const struct place *from, const char *name,
                                 const struct stat *info, const char *prefix) {
    const char *path = read_pointer(visit->arena, from, name, info, prefix);
    struct stat after;
    bool is_new = !place_stat(from, name, &after) || is_guests(visit, from, name, &after) ||
                  is_guests(visit, from, name, info);
    struct place target = follow(visit->arena, from, path);
    if (target.fd >= 0)
        visit->is_distrusted = !git_trust_old_files(from, &target, is_new, visit->note);
    else if (path && (is_new || (git_trust_is_guests(from, name, info, true) &&
                                 is_misled(visit->arena, from, path))))
        move_aside(visit, from, name);
    return target;
}

static void check_git_dir(struct visit *visit, const struct place *git_dir) {
    check_config(visit, git_dir, "config.worktree");
    check_config(visit, git_dir, "config");
    check_hooks(*visit, git_dir);
    struct stat info;
    if (!place_stat(git_dir, "commondir", &info))
        return;
    SCOPED(place_close) struct place common = take_pointer(visit, git_dir, "commondir", &info, "");
    if (common.fd >= 0) {
        check_config(visit, &common, "config");
        check_hooks(*visit, &common);
    }
}

static void check_dot_git(struct visit *visit, const struct place *tree) {
    struct stat info;
    if (!place_stat(tree, ".git", &info))
        return;
    bool is_dir = S_ISDIR(info.st_mode), is_new = !is_dir && is_guests(visit, tree, ".git", &info);
    SCOPED(place_close) struct place git_dir = is_dir ? place_below(visit->arena, tree, ".git")
                                        : take_pointer(visit, tree, ".git", &info, GIT_DIR_PREFIX);
    if (git_dir.fd < 0)
        return;
    if (is_dir) {
        visit->is_distrusted = !git_trust_old_files(tree, &git_dir, false, visit->note);
        is_new = place_stat(&git_dir, "commondir", &info) &&
                 is_guests(visit, &git_dir, "commondir", &info);
    }
    visit->tree = is_new ? tree : NULL;
    check_git_dir(visit, &git_dir);
    if (visit->is_unsafe)
        move_aside(visit, tree, ".git");
}

/* Git asks no more of these three than that it may enter them, so they need not be folders. */
static bool is_bare_repository(const struct place *folder) {
    struct stat info;
    return place_stat(folder, "HEAD", &info) &&
           (place_stat(folder, "commondir", &info) ||
            (place_stat(folder, "objects", &info) && place_stat(folder, "refs", &info)));
}

void git_disarm_folder(const struct place *folder, guard_note_fn *note) {
    SCRATCH_ARENA(arena);
    check_dot_git(&(struct visit){.arena = &arena, .note = note}, folder);
    if (!is_bare_repository(folder))
        return;
    bool is_distrusted = text_equal(path_name(folder->host), ".git") &&
                         !git_trust_old_files(folder, folder, false, note);
    check_git_dir(&(struct visit){.arena = &arena, .note = note, .is_distrusted = is_distrusted},
                  folder);
}
