#include "survey/installation.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/look.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "survey/managers.h"
#include "survey/parts.h"

/* Not the whole prefix: tokens lie in its etc/npmrc, .condarc, pip.conf and conda-meta, and a
 * venv's prefix may be a project. */
#define USUAL_PARTS "bin:lib:lib64:libexec:include:share"

/* The first row whose mark exists says what a prefix is. */
static const struct layout {
    const char *mark, *parts;
} layouts[] = {
    {"pyvenv.cfg", USUAL_PARTS ":pyvenv.cfg"},
    {"conda-meta", USUAL_PARTS ":ssl:compiler_compat:etc/fonts:go:x86_64-conda-linux-gnu:"
                               "aarch64-conda-linux-gnu"},
    {"Cellar", USUAL_PARTS ":Cellar:opt"},
    {"lib/node_modules", USUAL_PARTS},
    {"include/node", USUAL_PARTS},
    {"lib/rustlib", USUAL_PARTS},
    {"pkg/tool", "bin:lib:pkg:src:misc:go.env:VERSION"},
    {"lib/modules", "bin:lib:include:conf:jmods:release"},
    {"lib/ruby", USUAL_PARTS},
    {"lib/gcc", USUAL_PARTS},
    {"lib/clang", USUAL_PARTS},
};

static const struct layout python_layout = {"os.py", USUAL_PARTS};

/* Each is one file, wherever it lies. */
static const char *const lone_programs[] = {"bun", "deno", "node", "uv", "uvx"};

/* People add their API keys to these. */
static const char *const venv_hooks[] = {"activate", "activate.csh", "activate.fish", "preactivate",
                                         "postactivate"};

struct trail {
    struct view *view;
    const char *command;
    bool steered;
    const char *venv; /* The last one that was passed. */
};

bool is_guest_made(const struct view *view, const char *path) {
    bool in_project = path_below(view->caller_dir, path) && !system_holds(path) &&
                      !(view->caller_home && path_below(view->caller_dir, view->caller_home));
    return in_project || view_reaches(view, path, true);
}

static bool has(struct arena *arena, const char *prefix, const char *name) {
    return look_access(arena, path_join(arena, prefix, name), F_OK);
}

static bool holds_python(struct arena *arena, const char *prefix) {
    const char *lib = path_join(arena, prefix, "lib");
    LOOK_IN(arena, dir, lib);
    for (struct dirent *entry; (entry = folder_next(&dir));)
        if (fnmatch("py*[0-9].[0-9]*", entry->d_name, 0) == 0 &&
            has(arena, path_join(arena, lib, entry->d_name), python_layout.mark))
            return true;
    return false;
}

/* Such a prefix holds far more than one installation. */
static bool is_shared(struct view *view, const char *prefix) {
    const char *home = view->caller_home;
    return !path_has_name(prefix) || text_equal(prefix, "/opt") ||
           (home && (path_below(prefix, home) ||
                     text_equal(prefix, file_resolve(&view->arena, home, ".local", NULL))));
}

static const struct layout *layout_of(struct view *view, const char *prefix) {
    if (is_shared(view, prefix))
        return NULL;
    for (size_t i = 0; i < COUNT(layouts); i++)
        if (has(&view->arena, prefix, layouts[i].mark))
            return &layouts[i];
    return holds_python(&view->arena, prefix) ? &python_layout : NULL;
}

static bool is_covered(const struct view *view, const char *path) {
    return view_grant_at(view, path) || path_below(view->own.home, path) ||
           path_below("/proc", path);
}

static void show_link(struct view *view, const char *path, const char *target) {
    if (!is_covered(view, path))
        LIST_ADD(&view->arena, &view->made, (struct made_file){path, target, true});
}

/* A part that is a link is copied, and grants nothing by itself. */
static void grant_part(const struct trail *trail, const char *path) {
    struct view *view = trail->view;
    struct arena *arena = &view->arena;
    struct stat info;
    if (is_covered(view, path) || !look_lstat(arena, path, &info))
        return;
    const char *real = file_resolve(arena, "/", path, NULL);
    if (S_ISLNK(info.st_mode))
        show_link(view, path, real);
    else if (text_equal(real, path) && (S_ISDIR(info.st_mode) || S_ISREG(info.st_mode)))
        LIST_ADD(arena, &view->grants,
                 (struct grant){path, path,
                                arena_format(arena, "the toolchain of %s", trail->command),
                                GRANT_TOOLCHAIN, info.st_mode & S_IFMT});
}

static void grant_prefix(struct trail *trail, const char *bin) {
    struct view *view = trail->view;
    struct arena *arena = &view->arena;
    if (!text_equal(path_name(bin), "bin") || system_holds(bin))
        return;
    const char *prefix = path_parent(arena, bin);
    const struct layout *layout = layout_of(view, prefix);
    bool is_venv = layout == &layouts[0], is_new = !is_covered(view, bin);
    if (is_venv)
        trail->venv = prefix;
    if (!layout)
        return;
    /* A guest that can write the mark can make any folder look like an installation. */
    bool is_doubtful = trail->steered || view_reaches(view, bin, true) ||
                       view_reaches(view, path_join(arena, prefix, layout->mark), true);
    if (is_doubtful && !is_managed(view, prefix))
        return;
    text_list parts = path_split_list(arena, layout->parts);
    FOR_EACH (part, parts)
        grant_part(trail, path_join(arena, prefix, *part));
    for (size_t i = 0; is_venv && is_new && i < COUNT(venv_hooks); i++) {
        const char *hook = path_join(arena, bin, venv_hooks[i]);
        LIST_ADD(arena, &view->guards,
                 (struct guard){hook, "a script that may hold tokens", GUARD_HIDE});
    }
}

static bool is_lone_program(const char *path) {
    for (size_t i = 0; i < COUNT(lone_programs); i++)
        if (text_equal(path_name(path), lone_programs[i]))
            return true;
    return false;
}

/* A venv's python is a link that leaves the venv, so every stop on the way may be in a prefix. */
static struct followed follow_links(struct trail *trail, const char *path) {
    struct view *view = trail->view;
    struct arena *arena = &view->arena;
    struct followed end = {0};
    text_list links = {0};
    for (int hop = 0; !end.real && hop < MAX_LINKS_IN_PATH; hop++) {
        size_t known = links.count;
        const char *dir = file_resolve(arena, "/", path_parent(arena, path), &links);
        for (; known < links.count; known++)
            trail->steered |= is_guest_made(view, links.at[known]);
        grant_prefix(trail, dir);
        path = path_join(arena, dir, path_name(path));
        trail->steered |= is_guest_made(view, path);
        const char *target = file_read_link(arena, path);
        if (!target) {
            end.real = path;
            continue;
        }
        LIST_ADD(arena, &links, path);
        path = path_join(arena, dir, target);
    }
    if (!end.real)
        return (struct followed){.real = path};
    if (!trail->steered && is_lone_program(end.real))
        grant_part(trail, end.real);
    /* Without its venv, a Python would run, and quietly lack the packages. */
    end.reached = view_reaches(view, end.real, false) &&
                  (!trail->venv || view_reaches(view, path_join(arena, trail->venv, "bin"), false));
    end.changeable = view_reaches(view, end.real, true);
    FOR_EACH (link, links) {
        end.changeable |= view_reaches(view, *link, true);
        if (end.reached && !system_holds(*link))
            show_link(view, *link, file_resolve(arena, "/", *link, NULL));
    }
    return end;
}

/* A venv that was made with --copies names its Python only in this file. */
static void follow_base_of_venv(struct trail *trail) {
    struct arena *arena = &trail->view->arena;
    const char *config = path_join(arena, trail->venv, "pyvenv.cfg");
    const char *home = setting_in(arena, read_settings(arena, config), "home");
    if (!home || *home != '/')
        return;
    trail->steered |= is_guest_made(trail->view, config);
    follow_links(trail, path_join(arena, home, has(arena, home, "python3") ? "python3" : "python"));
}

struct followed installation_follow(struct view *view, const char *command, const char *path,
                                    bool steered) {
    struct trail trail = {view, command, steered};
    struct followed end = follow_links(&trail, path);
    if (trail.venv)
        follow_base_of_venv(&trail);
    return end;
}

bool installation_grant(struct view *view, const char *name, const char *dir) {
    return installation_follow(view, name, path_join(&view->arena, dir, "."), false).reached;
}
