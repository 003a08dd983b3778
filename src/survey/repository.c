/* Finds the git repositories in writable grants, and guards what makes the host's git run code. */
#include <fnmatch.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/look.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "survey/parts.h"

enum { MAX_PLACES = 4096 };

enum place_kind { WORK_TREE, SUBMODULE, GIT_DIR, MODULES_DIR };

struct place {
    enum place_kind kind;
    const char *path;      /* Without links. */
    const char *work_tree; /* Of a GIT_DIR, if it is known. */
};

/* Places are queued, not recursed into, since a guest may have laid them out in a circle. */
struct search {
    struct view *view;
    const struct caller *caller;
    LIST(struct place) places;
};

static mode_t type_of(struct arena *arena, const char *dir, const char *name) {
    struct stat info;
    return look_stat(arena, path_join(arena, dir, name), &info) ? info.st_mode & S_IFMT : 0;
}

/* The path that a one-line file such as .git or commondir holds, as written. */
static const char *read_pointer(struct arena *arena, const char *dir, const char *name,
                                const char *prefix) {
    const char *text = file_read_text(arena, path_join(arena, dir, name), PATH_MAX);
    if (!text || !text_starts(text, prefix))
        return NULL;
    text += strlen(prefix);
    return arena_slice(arena, text, strcspn(text, "\r\n"));
}

static const char *follow_pointer(struct arena *arena, const char *dir, const char *name,
                                  const char *prefix) {
    const char *target = read_pointer(arena, dir, name, prefix);
    return target ? file_resolve(arena, dir, target, NULL) : NULL;
}

static bool is_repository(struct arena *arena, const char *dir) {
    return type_of(arena, dir, "HEAD") && S_ISDIR(type_of(arena, dir, "objects"));
}

static const char *configured_work_tree(struct arena *arena, const struct git_config *config,
                                        const char *git_dir) {
    const char *tree = git_config_get(arena, config, "core.worktree", git_dir);
    return tree ? file_resolve(arena, git_dir, tree, NULL) : NULL;
}

/* A guest can write a .git file that points anywhere, so the repository must point back. Its
 * place is taken from the layout, never from a commondir file, which a guest could also write. */
static const char *repository_of(struct arena *arena, const char *tree) {
    const char *git_dir = follow_pointer(arena, tree, ".git", "gitdir: ");
    if (!git_dir || path_below(tree, git_dir))
        return NULL;
    const char *back = follow_pointer(arena, git_dir, "gitdir", "");
    const char *parent = path_parent(arena, git_dir);
    if (back && text_equal(back, path_join(arena, tree, ".git")) &&
        text_equal(path_name(parent), "worktrees"))
        return path_parent(arena, parent);
    struct git_config config = {0};
    git_config_read(arena, &config, path_join(arena, git_dir, "config"));
    back = configured_work_tree(arena, &config, git_dir);
    return back && text_equal(back, tree) ? git_dir : NULL;
}

/* It lies outside the work dir, so a stage could not hold a commit back. */
void grant_repository(struct view *view) {
    const char *dir = view->work_dir ? repository_of(&view->arena, view->work_dir) : NULL;
    if (dir && is_repository(&view->arena, dir))
        LIST_ADD(&view->arena, &view->grants,
                 (struct grant){.host = dir,
                                .guest = dir,
                                .rule = "the work dir's repository",
                                .origin = GRANT_DERIVED,
                                .type = S_IFDIR,
                                .writable = !view->stage});
}

static void protect(struct search *search, const char *from, const char *path,
                    enum guard_kind kind) {
    guard_add(search->view, from,
              (struct guard){.host = path,
                             .reason = "part of git's hooks or config, which run on the host",
                             .kind = kind,
                             .takes_git_settings = kind != GUARD_READ_ONLY});
}

static void enqueue(struct search *search, enum place_kind kind, const char *path,
                    const char *work_tree) {
    FOR_EACH (place, search->places)
        if (place->kind == kind && text_equal(place->path, path))
            return;
    if (search->places.count <= MAX_PLACES)
        LIST_ADD(&search->view->arena, &search->places, (struct place){kind, path, work_tree});
}

/* What cannot be searched is guarded whole: a guest may have closed it, to open it again later. */
static void protect_if_closed(struct search *search, const struct folder *dir, const char *path) {
    if (dir->fd < 0 && errno != ENOENT && errno != ENOTDIR)
        protect(search, "/", path, GUARD_READ_ONLY);
}

/* Hooks are often links to scripts in the work tree. */
static void protect_hooks(struct search *search, const char *hooks, enum guard_kind kind) {
    struct arena *arena = &search->view->arena;
    protect(search, "/", hooks, kind);
    LOOK_IN(arena, dir, hooks);
    for (struct dirent *entry; (entry = folder_next(&dir));)
        if (entry->d_type == DT_LNK)
            protect(search, "/", path_join(arena, hooks, entry->d_name), GUARD_READ_ONLY);
}

static void protect_hooks_paths(struct search *search, const struct git_config *config,
                                const char *tree) {
    FOR_EACH (entry, config->entries)
        if (text_equal(entry->name, "core.hookspath"))
            protect_hooks(search, git_config_path(&search->view->arena, config, tree, entry->value),
                          GUARD_READ_ONLY);
}

/* All but the repository's `own` configs, which have other guards. */
static void protect_files(struct search *search, const struct git_config *config,
                          const text_list *own) {
    FOR_EACH (file, config->files)
        if (!list_has(own, *file))
            protect(search, "/", *file, GUARD_READ_ONLY);
}

static void protect_future_repository(struct search *search, const char *tree) {
    protect(search, tree, ".git/config", GUARD_IF_HOSTS);
    protect(search, tree, ".git/hooks", GUARD_IF_HOSTS);
    protect(search, tree, ".git/commondir", GUARD_IF_HOSTS);
}

static void visit_work_tree(struct search *search, const char *tree, bool is_submodule) {
    struct arena *arena = &search->view->arena;
    struct stat info;
    if (!look_stat(arena, path_join(arena, tree, ".git"), &info)) {
        if (errno == EACCES)
            protect(search, "/", tree, GUARD_READ_ONLY);
        else if (is_repository(arena, tree))
            enqueue(search, GIT_DIR, tree, NULL);
        else if (is_submodule) /* The host's `git status` would enter a repository made there. */
            protect(search, tree, ".git", GUARD_EXCLUSIVE);
        else if (tree == search->view->work_dir)
            protect_future_repository(search, tree);
        return;
    }
    /* With .git spoilt, git would take a tree that has a HEAD for the repository itself. */
    if (!type_of(arena, tree, "HEAD"))
        protect(search, tree, "HEAD", GUARD_EXCLUSIVE);
    const char *git_dir = ".git";
    if (!S_ISDIR(info.st_mode)) {
        protect(search, tree, ".git", GUARD_EXCLUSIVE);
        git_dir = read_pointer(arena, tree, ".git", "gitdir: ");
    }
    if (git_dir) {
        protect(search, tree, git_dir, GUARD_PIN);
        enqueue(search, GIT_DIR, file_resolve(arena, tree, git_dir, NULL), tree);
    }

    struct git_config modules = {0};
    git_config_read(arena, &modules, path_join(arena, tree, ".gitmodules"));
    FOR_EACH (entry, modules.entries) {
        if (fnmatch("submodule.*.path", entry->name, 0) != 0)
            continue;
        const char *inner = file_resolve(arena, tree, entry->value, NULL);
        if (path_below(tree, inner))
            enqueue(search, SUBMODULE, inner, NULL);
    }
}

static void visit_linked_trees(struct search *search, const char *git_dir) {
    struct arena *arena = &search->view->arena;
    const char *folder = path_join(arena, git_dir, "worktrees");
    LOOK_IN(arena, dir, folder);
    protect_if_closed(search, &dir, folder);
    for (struct dirent *entry; (entry = folder_next(&dir));) {
        const char *linked =
            file_resolve(arena, "/", path_join(arena, folder, entry->d_name), NULL);
        const char *pointer = follow_pointer(arena, linked, "gitdir", "");
        const char *tree = pointer ? path_parent(arena, pointer) : NULL;
        /* Git prunes the records of a worktree whose .git file it cannot find. */
        if (pointer && !view_reaches(search->view, pointer, false) &&
            S_ISREG(type_of(arena, "/", pointer)))
            LIST_ADD(arena, &search->view->made,
                     (struct made_file){pointer, arena_format(arena, "gitdir: %s\n", linked)});
        protect(search, linked, "gitdir", GUARD_READ_ONLY);
        enqueue(search, GIT_DIR, linked, tree);
    }
}

static void visit_git_dir(struct search *search, const char *git_dir, const char *tree) {
    struct view *view = search->view;
    struct arena *arena = &view->arena;
    protect(search, git_dir, "commondir", GUARD_EXCLUSIVE);
    protect(search, git_dir, "config.worktree", GUARD_EXCLUSIVE);

    struct git_config config = {.home = view->caller_home};
    const char *common = follow_pointer(arena, git_dir, "commondir", "");
    text_list own = {0};
    LIST_ADD(arena, &own, path_join(arena, common ? common : git_dir, "config"));
    LIST_ADD(arena, &own, path_join(arena, git_dir, "config.worktree"));
    FOR_EACH (file, own)
        git_config_read(arena, &config, *file);
    if (config.incomplete)
        protect(search, "/", git_dir, GUARD_READ_ONLY);
    if (!tree)
        tree = configured_work_tree(arena, &config, git_dir);
    if (tree && view_reaches(view, tree, true))
        enqueue(search, WORK_TREE, tree, NULL);
    protect_files(search, &config, &own);
    protect_hooks_paths(search, &config, tree ? tree : git_dir);
    protect_hooks_paths(search, &search->caller->git, tree ? tree : git_dir);

    protect(search, git_dir, "config", GUARD_EXCLUSIVE);
    protect_hooks(search, path_join(arena, git_dir, "hooks"), GUARD_EXCLUSIVE);
    if (common)
        enqueue(search, GIT_DIR, common, NULL);
    enqueue(search, MODULES_DIR, path_join(arena, git_dir, "modules"), NULL);
    visit_linked_trees(search, git_dir);
    protect(search, git_dir, "worktrees", GUARD_GIT_DIRS);
}

/* A submodule's name may hold slashes, so its repository can be at any depth. */
static void visit_modules(struct search *search, const char *folder) {
    struct arena *arena = &search->view->arena;
    LOOK_IN(arena, dir, folder);
    protect_if_closed(search, &dir, folder);
    protect(search, path_parent(arena, folder), path_name(folder), GUARD_GIT_DIRS);
    for (struct dirent *entry; (entry = folder_next(&dir));) {
        const char *path = path_join(arena, folder, entry->d_name);
        if (entry->d_type == DT_DIR)
            enqueue(search, S_ISREG(type_of(arena, path, "config")) ? GIT_DIR : MODULES_DIR, path,
                    NULL);
    }
}

hutch_status guard_repositories(struct view *view, const struct caller *caller, hutch_error *err) {
    struct search search = {.view = view, .caller = caller};
    protect_files(&search, &caller->git, &(text_list){0});
    for (const char *dir = view->work_dir;
         dir && view_reaches(view, dir, true) && path_has_name(dir);
         dir = path_parent(&view->arena, dir))
        enqueue(&search, WORK_TREE, dir, NULL);
    FOR_EACH (grant, view->grants)
        if (grant->writable && S_ISDIR(grant->type))
            enqueue(&search, WORK_TREE, grant->host, NULL);

    for (size_t i = 0; i < search.places.count; i++) {
        struct place place = search.places.at[i];
        if (search.places.count > MAX_PLACES)
            return error_set(err, HUTCH_LIMIT,
                             "too many submodules and worktrees to guard, near %s; grant less",
                             place.path);
        if (place.kind == WORK_TREE || place.kind == SUBMODULE)
            visit_work_tree(&search, place.path, place.kind == SUBMODULE);
        else if (place.kind == GIT_DIR)
            visit_git_dir(&search, place.path, place.work_tree);
        else
            visit_modules(&search, place.path);
    }
    return HUTCH_OK;
}
