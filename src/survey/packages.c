/* Makes package managers install into the private home, and puts their commands on the PATH. */
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "survey/managers.h"
#include "survey/parts.h"
#include "survey/toolchain.h"

#define USER_BASE ".local"
#define VENVS USER_BASE "/share/hutch/venvs"

enum { MAX_SCRIPT_SIZE = 16 << 10 };

static const char *const home_command_dirs[] = {USER_BASE "/bin", ".cargo/bin", "go/bin"};

static const char *in_home(struct view *view, const char *path) {
    return path_join(&view->arena, view->own.home, path);
}

static const char *layer_scripts(struct view *view) {
    return path_join(&view->arena, view->own.files, "venv-scripts");
}

static void make(struct view *view, const char *dir, struct made_file file) {
    file.path = path_join(&view->arena, dir, file.path);
    LIST_ADD(&view->arena, &view->made, file);
}

static void insert_in_path(struct view *view, size_t place, const char *dir) {
    LIST_ADD(&view->arena, &view->path, (struct path_dir){0});
    if (view->arena.failed)
        return;
    struct path_dir *at = view->path.at + place;
    memmove(at + 1, at, (view->path.count - 1 - place) * sizeof *at);
    *at = (struct path_dir){dir, .is_shown = true, .is_private = true};
}

/* A venv's script names the venv's Python, which would not see what was added in the layer. */
static void copy_script(struct view *view, const char *bin, const char *name, const char *layer) {
    struct arena *arena = &view->arena;
    const char *path = path_join(arena, bin, name);
    if (!survey_judge(view, arena, path, false).allowed)
        return;
    const char *text = file_read_text(arena, path, MAX_SCRIPT_SIZE);
    /* The path stands in the first line, or in the second if it is long or has a space. */
    const char *python = path_join(arena, bin, "python");
    const char *named = text && text_starts(text, "#!") ? strstr(text, python) : NULL;
    if (named)
        make(view, layer_scripts(view),
             (struct made_file){name,
                                arena_format(arena, "%.*s%s/bin/python%s", (int)(named - text),
                                             text, layer, named + strlen(python)),
                                .executable = true});
}

/* A read-only venv has no place for more packages, so a venv in the home is laid over it. */
static void make_layer(struct view *view, const char *venv, const char *config, size_t place) {
    struct arena *arena = &view->arena;
    const char *layer =
        path_join(arena, in_home(view, VENVS),
                  home_name_for(arena, venv, arena_format(arena, "%s%s", view->own.home, config)));
    const char *bin = path_join(arena, venv, "bin");
    make(view, layer, (struct made_file){"pyvenv.cfg", config});
    LOOK_IN(arena, lib, path_join(arena, venv, "lib"));
    for (struct dirent *entry; (entry = folder_next(&lib));) {
        const char *packages = arena_format(arena, "lib/%s/site-packages", entry->d_name);
        /* A link spares the quoting of the venv's path. */
        make(view, layer,
             (struct made_file){arena_format(arena, "lib/%s/beneath", entry->d_name),
                                path_join(arena, venv, packages), true});
        make(view, layer,
             (struct made_file){
                 path_join(arena, packages, "beneath.pth"),
                 arena_format(
                     arena, "import os, site; site.addsitedir(os.readlink('%s/lib/%s/beneath'))\n",
                     layer, entry->d_name)});
    }
    LOOK_IN(arena, commands, bin);
    for (struct dirent *entry; (entry = folder_next(&commands));) {
        const char *name = arena_text(arena, entry->d_name);
        if (text_equal(name, "python") || fnmatch("python[23]*", name, 0) == 0)
            make(view, path_join(arena, layer, "bin"),
                 (struct made_file){name, path_join(arena, bin, name), true});
        else if (entry->d_type == DT_REG)
            copy_script(view, bin, name, layer);
    }
    insert_in_path(view, place, layer_scripts(view));
    insert_in_path(view, place, path_join(arena, layer, "bin"));
    FOR_EACH (toolchain, view->toolchains)
        if (text_starts(toolchain->name, "python") && toolchain->program &&
            text_equal(path_parent(arena, toolchain->program), view->path.at[place + 2].path))
            toolchain->program = arena_format(arena, "%s/bin/%s", layer, toolchain->name);
}

/* uv installs only into a venv, and takes the nearest .venv above the current directory. This one
 * is the farthest. The plain Python sees its packages, and comes before it on the PATH. */
static void make_venv_for_uv(struct view *view, const char *python) {
    struct arena *arena = &view->arena;
    const char *name = home_name_for(arena, python, ""),
               *venv = path_join(arena, in_home(view, VENVS), name);
    const char *packages = arena_format(arena, "lib/%s/site-packages", path_name(python));
    make(view, path_join(arena, in_home(view, USER_BASE), packages),
         (struct made_file){
             arena_format(arena, "%s.pth", name),
             arena_format(arena, "import site; site.addsitedir('%s/%s')\n", venv, packages)});
    make(view, venv, (struct made_file){"bin/python3", python, true});
    make(view, venv,
         (struct made_file){"pyvenv.cfg",
                            arena_format(arena, "home = %s\ninclude-system-site-packages = true\n",
                                         path_parent(arena, python))});
    make(view, "/", (struct made_file){".venv", venv, true});
    insert_in_path(view, view->path.count, path_join(arena, venv, "bin"));
}

static bool is_named_for_its_version(const char *python) {
    const char *name = path_name(python);
    return text_starts(name, "python3.") && !name[strspn(name, HOME_NAME_LETTERS)];
}

/* The Python for which packages may be installed. A program that is run once gets its venv bare. */
static const struct toolchain *python_to_install_for(const struct view *view) {
    static const char *const names[] = {"python3", "pip", "pip3"};
    bool may_install = view_toolchain(view, "uv") != NULL;
    for (size_t i = may_install ? 0 : 1; i < COUNT(names); i++) {
        const struct toolchain *found = view_toolchain(view, names[i]);
        if (found && found->program)
            return found;
    }
    return NULL;
}

/* Returns how many folders of the PATH must stay ahead of the home's. */
static size_t arrange_python(struct view *view) {
    struct arena *arena = &view->arena;
    const struct toolchain *python = python_to_install_for(view);
    if (!python)
        return 0;
    const char *dir = path_parent(arena, python->program);
    const char *venv = path_parent(arena, file_resolve(arena, "/", dir, NULL));
    const char *config_path = file_resolve(arena, venv, "pyvenv.cfg", NULL);
    const char *config = survey_judge(view, arena, config_path, false).allowed
                             ? read_settings(arena, config_path)
                             : "";
    if (!*config) {
        const struct toolchain *uv = view_toolchain(view, "uv");
        if (uv && uv->program && is_named_for_its_version(python->real))
            make_venv_for_uv(view, python->real);
        return 0;
    }
    size_t place = 0;
    while (place < view->path.count && !text_equal(view->path.at[place].path, dir))
        place++;
    if (place == view->path.count || survey_judge(view, arena, config_path, true).allowed)
        return place < view->path.count ? place + 1 : 0;
    make_layer(view, venv, config, place);
    return place + 3;
}

static bool may_run(const struct view *view, const char *start) {
    FOR_EACH (toolchain, view->toolchains)
        if (text_starts(path_name(toolchain->name), start))
            return true;
    return false;
}

/* pip turns to the home by itself, since the system is read-only. With its usual five retries, it
 * would take eight seconds to give up on a refused host. */
static void configure_pip(struct view *view) {
    const char *folder = "/etc";
    if (view_shares_root(view)) {
        folder = path_join(&view->arena, view->own.files, "pip");
        LIST_ADD(&view->arena, &view->own_env,
                 arena_format(&view->arena, "XDG_CONFIG_DIRS=%s", view->own.files));
    }
    make(view, folder,
         (struct made_file){"pip.conf", "[global]\nbreak-system-packages = true\nretries = 2\n"});
}

void arrange_packages(struct view *view) {
    if (may_run(view, "python") || may_run(view, "pip"))
        configure_pip(view);
    /* npm would try a refused host again for over a minute. */
    if (may_run(view, "node") || may_run(view, "npm"))
        make(view, view->own.home,
             (struct made_file){".npmrc", "prefix=~/" USER_BASE
                                          "\nfetch-retry-mintimeout=250\nfetch-retry-factor=2\n"});
    size_t place = arrange_python(view);
    for (size_t i = 0; i < COUNT(home_command_dirs) && !view->arena.failed; i++)
        insert_in_path(view, place + i, in_home(view, home_command_dirs[i]));
}
