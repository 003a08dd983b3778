/* Expands the `hide` patterns, with one walk of each tree for all of them. */
#include <fcntl.h>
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

#define WILDCARDS "*?["

enum { MAX_DEPTH = 256 };

/* One component of a pattern. A walk carries the set of steps that may match next. */
struct step {
    const char *glob;
    const char *suffix; /* If the glob is "*" and a plain ending, that ending. */
    const char *root;   /* Where the pattern starts, if this is its first step. */
    bool plain, any_depth, last;
};

struct walk {
    struct view *view;
    LIST(struct step) steps;
    char path[PATH_MAX];
};

/* One folder of a walk, and the steps for the entry at hand. */
struct level {
    struct folder dir;
    bool next[];
};

static void drop_level(struct level **level) {
    if (*level)
        folder_close(&(*level)->dir);
    free(*level);
}

static void hide(struct view *view, const char *from, const char *path, bool firm) {
    guard_add(view, from, (struct guard){path, "named by --hide", GUARD_HIDE, firm});
}

static void add_pattern(struct walk *walk, const char *from, const char *pattern) {
    struct arena *arena = &walk->view->arena;
    /* The brackets in a name such as [id].tsx may be meant as they stand. */
    size_t start = strcspn(pattern, WILDCARDS);
    if (!pattern[start] || look_access(arena, path_join(arena, from, pattern), F_OK))
        hide(walk->view, from, pattern, true);
    if (!pattern[start])
        return;
    while (start && pattern[start - 1] != '/')
        start--;
    const char *root = file_resolve(arena, from, arena_slice(arena, pattern, start), NULL);
    for (const char *at = pattern + start; *at; root = NULL) {
        size_t length = strcspn(at, "/");
        const char *glob = arena_slice(arena, at, length);
        at += length + strspn(at + length, "/");
        LIST_ADD(arena, &walk->steps,
                 (struct step){
                     .glob = glob,
                     .suffix = *glob == '*' && !strpbrk(glob + 1, WILDCARDS "\\") ? glob + 1 : NULL,
                     .root = root,
                     .plain = !strpbrk(glob, WILDCARDS "\\"),
                     .any_depth = *at && text_equal(glob, "**"),
                     .last = !*at,
                 });
    }
}

static bool step_matches(const struct step *step, const char *name, size_t length) {
    if (step->plain)
        return text_equal(step->glob, name);
    if (!step->suffix)
        return fnmatch(step->glob, name, 0) == 0;
    size_t ending = strlen(step->suffix);
    return length >= ending && text_equal(name + length - ending, step->suffix);
}

/* Returns whether `name` ends a pattern. Otherwise `next` has the steps for what is inside it. */
static bool advance(const struct walk *walk, const bool *active, const char *name, bool *next) {
    size_t length = strlen(name);
    bool reached = false; /* "**" also matches no folder at all. */
    memset(next, 0, walk->steps.count);
    for (size_t i = 0; i < walk->steps.count; i++) {
        const struct step *step = &walk->steps.at[i];
        if (!active[i] && !reached)
            continue;
        reached = step->any_depth;
        if (step->any_depth)
            next[i] = true;
        else if (!step_matches(step, name, length))
            continue;
        else if (step->last)
            return true;
        else
            next[i + 1] = true;
    }
    return false;
}

static bool is_worth_a_walk(const struct view *view, const char *path) {
    FOR_EACH (grant, view->grants)
        if (path_below(grant->host, path) || path_below(path, grant->host))
            return true;
    return false;
}

/* What cannot be searched is hidden whole: a guest may have closed it, to open it again later. */
static void walk_dir(struct walk *walk, size_t length, const bool *active, int depth) {
    if (!is_worth_a_walk(walk->view, walk->path))
        return;
    /* On the heap, so that a deep tree fits a thread's small stack. */
    SCOPED(drop_level) struct level *level =
        malloc(sizeof *level + walk->steps.count);
    walk->view->arena.failed |= !level;
    if (!level)
        return;
    folder_look(&level->dir, &walk->view->arena, walk->path);
    if (level->dir.fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return;
    if (level->dir.fd < 0 || depth == MAX_DEPTH || length + NAME_MAX + 2 > sizeof walk->path) {
        hide(walk->view, "/", walk->path, depth == 0);
        return;
    }
    if (length > 1)
        walk->path[length++] = '/';
    for (struct dirent *entry; (entry = folder_next(&level->dir));) {
        bool matched = advance(walk, active, entry->d_name, level->next);
        if (!matched && (entry->d_type != DT_DIR || !memchr(level->next, true, walk->steps.count)))
            continue;
        size_t inner = (size_t)(stpcpy(walk->path + length, entry->d_name) - walk->path);
        if (matched)
            hide(walk->view, "/", walk->path, false);
        else
            walk_dir(walk, inner, level->next, depth + 1);
    }
}

/* A relative pattern counts from both the work dir and the current directory, since people mean
 * either. One that starts with "**" counts in every tree that the policy grants. */
static text_list bases_of(struct view *view, const char *pattern) {
    text_list bases = {0};
    bool everywhere = text_starts(pattern, "**/");
    if (!everywhere)
        LIST_ADD(&view->arena, &bases, view->caller_dir);
    if (*pattern != '/' && view->work_dir && !list_has(&bases, view->work_dir))
        LIST_ADD(&view->arena, &bases, view->work_dir);
    FOR_EACH (grant, view->grants)
        if (everywhere && grant->origin == GRANT_NAMED && !list_has(&bases, grant->host))
            LIST_ADD(&view->arena, &bases, grant->host);
    return bases;
}

hutch_status guard_hidden(struct view *view, const text_list *patterns, hutch_error *err) {
    if (!patterns->count)
        return HUTCH_OK;
    struct walk walk = {.view = view};
    FOR_EACH (given, *patterns) {
        const char *pattern = caller_expand(view, *given);
        /* As in .gitignore, *.pem means any depth. */
        if (!strchr(pattern, '/') && strpbrk(pattern, "*?"))
            pattern = path_join(&view->arena, "**", pattern);
        FOR_EACH (grant, view->grants) {
            const char *below = path_below(grant->guest, pattern);
            if (below && !text_equal(grant->guest, grant->host))
                add_pattern(&walk, grant->host, below);
        }
        const char *brace = strchr(pattern, '{');
        if (brace && strchr(brace, ',') && strchr(brace, '}'))
            return error_set(
                err, HUTCH_INVALID,
                "cannot hide '%s': globs have no {a,b} lists; give one --hide for each", *given);
        /* The top of the work dir is where a file such as .env is most often made later. */
        const char *name = text_starts(pattern, "**/") ? pattern + strlen("**/") : "";
        if (view->work_dir && *name && !strpbrk(name, WILDCARDS "\\/"))
            hide(view, view->work_dir, name, false);
        text_list bases = bases_of(view, pattern);
        FOR_EACH (base, bases)
            add_pattern(&walk, *base, pattern);
    }

    bool *active = arena_take(&view->arena, walk.steps.count);
    text_list walked = {0};
    FOR_EACH (first, walk.steps) {
        if (!active || !first->root || list_has(&walked, first->root))
            continue;
        if (strlen(first->root) >= sizeof walk.path)
            return error_set(err, HUTCH_LIMIT, "a path to hide is too long");
        LIST_ADD(&view->arena, &walked, first->root);
        FOR_EACH (step, walk.steps)
            active[step - walk.steps.at] = step->root && text_equal(step->root, first->root);
        walk_dir(&walk, (size_t)(stpcpy(walk.path, first->root) - walk.path), active, 0);
    }
    return HUTCH_OK;
}
