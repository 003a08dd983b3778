#include "stage/repositories.h"

#include <fcntl.h>
#include <limits.h>
#include <strings.h>

#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "git/keys.h"
#include "git/layout.h"

/* The work dir as it will be. With no changes, as it is. */
struct outcome {
    struct store *store;
    struct arena *arena;
    const struct changes *changes;
    objection_list *objections;
};

struct git_config repository_config(struct arena *arena, int root, const char *path) {
    struct git_config config = {0};
    SCOPED(buffer_free) struct buffer text = {0};
    mode_t type = tree_type(root, path);
    SCOPED(drop_fd) int file = S_ISREG(type) ? tree_open(root, path, O_RDONLY) : -1;
    if (file >= 0)
        git_config_read_one(arena, &config, file, &text);
    config.malformed |= type && file < 0;
    return config;
}

struct objection objection_to_setting(struct arena *arena, const char *path, const char *key) {
    return (struct objection){
        path, *key ? arena_format(arena, "changes %.200s, by which git may run a program", key)
                   : "is not a config that Hutch can check"};
}

static void object(const struct outcome *after, struct objection objection) {
    LIST_ADD(after->arena, after->objections, objection);
}

static mode_t type_at(const struct outcome *tree, const char *folder, const char *name) {
    return changes_type_after(tree->store, tree->changes, path_join(tree->arena, folder, name));
}

static struct git_config config_at(const struct outcome *tree, const char *path) {
    if (!type_at(tree, "", path))
        return (struct git_config){0};
    return repository_config(tree->arena, changes_root_after(tree->store, tree->changes, path),
                             path);
}

/* A folder that a commondir names needs no HEAD. */
static bool is_git_dir(const struct outcome *tree, const char *folder) {
    return (strcasecmp(path_name(folder), ".git") == 0 && S_ISDIR(type_at(tree, folder, ""))) ||
           (type_at(tree, folder, "objects") && type_at(tree, folder, "refs")) ||
           (type_at(tree, folder, "HEAD") && type_at(tree, folder, "commondir"));
}

/* The folder that a path, written in `from`, leads to. NULL if the way passes a link or leaves the
 * work dir. */
static const char *follow(const struct outcome *tree, const char *from, const char *path) {
    const char *work_dir = tree->store->work_dir;
    const char *host = git_path_follow(tree->arena, path_join(tree->arena, work_dir, from), path);
    const char *below = host ? path_below(work_dir, host) : NULL;
    return below && S_ISDIR(type_at(tree, below, "")) ? below : NULL;
}

/* Empty if git would follow that file nowhere, and NULL if there is no telling. */
static const char *read_pointer(const struct outcome *tree, const char *path) {
    SCOPED(buffer_free) struct buffer text = {.limit = PATH_MAX};
    if (!S_ISREG(type_at(tree, path, "")) ||
        !tree_read(changes_root_after(tree->store, tree->changes, path), path, &text))
        return NULL;
    const char *prefix = text_equal(path_name(path), "commondir") ? "" : GIT_DIR_PREFIX;
    const char *target = git_pointer_parse(tree->arena, text.data, text.length, prefix);
    return target ? target : "";
}

static const char *follow_pointer(const struct outcome *tree, const char *folder,
                                  const char *name) {
    const char *target = read_pointer(tree, path_join(tree->arena, folder, name));
    return target && *target ? follow(tree, folder, target) : NULL;
}

static bool is_own_work_tree(const struct outcome *after, const char *git_dir,
                             const struct git_entry *entry) {
    const char *tree =
        text_equal(entry->name, "core.worktree") ? follow(after, git_dir, entry->value) : NULL;
    const char *back = tree ? follow_pointer(after, tree, ".git") : NULL;
    return back && text_equal(back, git_dir);
}

static void check_config(const struct outcome *after, const char *path, bool is_new_repository) {
    struct git_config config = config_at(after, path), hosts = {0};
    if (!is_new_repository)
        hosts = repository_config(after->arena, after->store->work, path);
    git_entry_set known = git_entry_set_of(after->arena, &hosts);
    const char *key = config.malformed ? "" : NULL;
    FOR_EACH (entry, config.entries)
        if (!key && !git_entry_is_harmless(entry) && !git_entry_is_layout(entry) &&
            !git_entry_set_has(&known, entry) &&
            !is_own_work_tree(after, path_parent(after->arena, path), entry))
            key = entry->name;
    if (key)
        object(after, objection_to_setting(after->arena, path, key));
}

static void check_hook(const struct outcome *after, const char *hooks, const char *name) {
    if (git_is_hook_name(name) && type_at(after, hooks, name))
        object(after, (struct objection){
                          hooks, arena_format(after->arena, "would hold the hook %s", name)});
}

/* The repository at its end is checked for itself, if guests have touched it. */
static void check_pointer(const struct outcome *after, const char *folder, const char *name) {
    const char *path = path_join(after->arena, folder, name);
    const char *target = read_pointer(after, path);
    if (target && !*target)
        return;
    const char *git_dir = follow_pointer(after, folder, name);
    if (!git_dir || !is_git_dir(after, git_dir)) {
        object(after, (struct objection){path, "leads git to a place that Hutch cannot check"});
        return;
    }
    const char *common = follow_pointer(after, git_dir, "commondir");
    const char *tree = text_equal(name, "commondir") ? path_parent(after->arena, folder) : folder;
    struct git_config config =
        config_at(after, path_join(after->arena, common ? common : git_dir, "config"));
    FOR_EACH (entry, config.entries) {
        const char *hook = git_status_hook_of(after->arena, entry);
        const char *way = hook ? path_join(after->arena, tree, hook) : "";
        while (strlen(way) > strlen(tree) && !type_at(after, way, ""))
            way = path_parent(after->arena, way);
        if (hook && !S_ISDIR(type_at(after, way, "")))
            object(after, (struct objection){path, "leads git to a hook in a new work tree"});
    }
}

static void check_part(const struct outcome *after, const char *git_dir, const char *name,
                       bool is_new_repository) {
    const char *path = path_join(after->arena, git_dir, name);
    mode_t type = type_at(after, path, "");
    if (!type)
        return;
    if (strcasecmp(name, "config") == 0 || strcasecmp(name, "config.worktree") == 0)
        check_config(after, path, is_new_repository);
    else if (strcasecmp(name, "commondir") == 0)
        check_pointer(after, git_dir, name);
    else if (strcasecmp(name, "hooks") == 0 && S_ISLNK(type))
        object(after, (struct objection){path, "is a link to hooks that Hutch cannot check"});
}

/* Files that meant nothing so far get a meaning when their folder becomes a repository. */
static void check_new_repository(const struct outcome *after, const char *git_dir) {
    static const char *const parts[] = {"config", "config.worktree", "commondir", "hooks"};
    for (size_t i = 0; i < COUNT(parts); i++)
        check_part(after, git_dir, parts[i], true);
    const char *hooks = path_join(after->arena, git_dir, "hooks");
    text_list names = {0};
    tree_list(after->arena, after->store->work, hooks, &names);
    FOR_EACH (name, names)
        check_hook(after, hooks, *name);
}

objection_list repository_objections(struct store *store, const struct changes *changes,
                                     const struct change *change) {
    static const char *const parts[] = {"HEAD",   "objects",         "refs", "commondir",
                                        "config", "config.worktree", "hooks"};
    objection_list objections = {0};
    struct arena *arena = &store->arena;
    struct outcome after = {store, arena, changes, &objections};
    static const struct changes none;
    struct outcome before = {store, arena, &none};
    const char *name = path_name(change->path), *folder = path_parent(arena, change->path);
    if (!change->new_mode)
        return objections;
    if (strcasecmp(name, ".git") == 0 && !S_ISDIR(change->new_mode))
        check_pointer(&after, folder, name);
    if (strcasecmp(path_name(folder), "hooks") == 0 &&
        is_git_dir(&after, path_parent(arena, folder)))
        check_hook(&after, folder, name);
    for (size_t i = 0; i < COUNT(parts); i++) {
        if (strcasecmp(name, parts[i]) != 0 || !is_git_dir(&after, folder))
            continue;
        bool is_new = !is_git_dir(&before, folder);
        check_part(&after, folder, name, is_new);
        if (is_new)
            check_new_repository(&after, folder);
    }
    return objections;
}
