/* Looks commands up on the caller's PATH, and works out the guests' PATH on the way. */
#include "survey/toolchain.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/look.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "survey/installation.h"
#include "survey/managers.h"
#include "survey/parts.h"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum { SHELL_CANNOT_RUN = 126, SHELL_NOT_FOUND = 127 };

static const struct usual {
    const char *name, *install;
    const char *needs; /* A command that it runs in turn. */
    bool fixed;        /* Hutch runs it for a snippet, so guests must not supply it. */
    bool exact;        /* Another of its name will not do, as another pip would. */
} usual[] = {
    {"python3", "Python 3", .exact = true},
    {"python", "Python", .exact = true},
    {"pip", "pip"},
    {"pip3", "pip"},
    {"uv", "uv", "python3"},
    {"uvx", "uv", "uv"},
    {"node", "Node.js", .exact = true},
    {"npm", "npm", "node"},
    {"npx", "npm", "npm"},
    {"deno", "Deno", .exact = true},
    {"bun", "Bun", .exact = true},
    {"rustc", "Rust, with rustup or your system's rustc package", "cc", true},
    {"cargo", "Rust, with rustup or your system's cargo package", "rustc"},
    {"cc", "a C compiler, such as gcc or clang", .fixed = true},
    {"go", "Go", .exact = true},
    {"java", "a JDK", .exact = true},
    {"ruby", "Ruby", .exact = true},
    {"bash", "bash", .fixed = true},
};

/* Their job is to run other commands, so they get all the usual ones. */
static const char *const launchers[] = {"bash", "cmake", "dash",  "env", "fish",    "just",  "ksh",
                                        "make", "nice",  "ninja", "sh",  "timeout", "xargs", "zsh"};

/* One folder of the caller's PATH. */
struct entry {
    const char *dir;
    struct choice choice; /* What its shims stand for. */
    bool has_shims, lacks_version, lacks_grant;
};

struct search {
    struct view *view;
    LIST(struct entry) entries;
    text_list shown; /* Folders in which a command was granted. */
    bool wants_all;
};

static void want(struct search *search, const char *name);

const struct toolchain *view_toolchain(const struct view *view, const char *name) {
    FOR_EACH (toolchain, view->toolchains)
        if (text_equal(toolchain->name, name))
            return toolchain;
    return NULL;
}

static const struct usual *usual_of(const char *name) {
    static const struct usual other = {.install = "it"};
    for (size_t i = 0; i < COUNT(usual); i++)
        if (text_equal(usual[i].name, name))
            return &usual[i];
    return &other;
}

const char *toolchain_to_install(const char *name) {
    return usual_of(name)->install;
}

static bool is_executable(struct arena *arena, const char *path) {
    struct stat info;
    return look_stat(arena, path, &info) && file_is_executable(&info);
}

static bool is_launcher(const char *program) {
    for (size_t i = 0; i < COUNT(launchers); i++)
        if (text_equal(launchers[i], path_name(program)))
            return true;
    return false;
}

/* A script needs the program that its first line names. */
static void follow_interpreter(struct search *search, const char *name, const char *script) {
    struct view *view = search->view;
    struct arena *arena = &view->arena;
    char start[256] = "";
    SCOPED(drop_fd) int fd =
        file_open(AT_FDCWD, script, O_RDONLY | O_NONBLOCK | O_NOCTTY, RESOLVE_NO_SYMLINKS);
    if (fd < 0 || pread(fd, start, sizeof start - 1, 0) < 0 || !text_starts(start, "#!"))
        return;
    start[strcspn(start, "\r\n")] = '\0';
    char *rest, *word = strtok_r(start + 2, " \t", &rest);
    if (word && text_equal(path_name(word), "env")) {
        do
            word = strtok_r(NULL, " \t", &rest);
        while (word && (*word == '-' || strchr(word, '=')));
        if (word && !strchr(word, '/'))
            want(search, arena_text(arena, word));
    } else if (word && *word == '/') {
        search->wants_all |= is_launcher(word);
        /* pip goes through the shell if the path of its Python is too long for that line. */
        const char *python = path_join(arena, path_parent(arena, script), "python3");
        bool is_pips = text_equal(word, "/bin/sh") && is_executable(arena, python);
        installation_follow(view, name, is_pips ? python : arena_text(arena, word),
                            is_guest_made(view, script));
    }
}

static struct followed follow(struct view *view, const char *name, const char *path) {
    bool is_plain =
        system_holds(path) && !strstr(path, "..") && !file_read_link(&view->arena, path);
    return is_plain ? (struct followed){path, true, view_reaches(view, path, true)}
                    : installation_follow(view, name, path, false);
}

/* Returns whether `dir` settles the matter, for better or worse. */
static bool look_in(struct search *search, const char *dir, struct toolchain *found) {
    struct view *view = search->view;
    struct arena *arena = &view->arena;
    const char *path = path_join(arena, dir, found->name);
    if (!is_executable(arena, path))
        return false;
    struct followed end = follow(view, found->name, path);
    if (end.reached)
        LIST_ADD(arena, &search->shown, dir);
    if (usual_of(found->name)->fixed && (end.changeable || !end.reached))
        return false;
    found->real = end.real;
    if (end.reached)
        found->program = path;
    else
        found->problem = arena_format(
            arena,
            "%s is %s, in no installation that Hutch knows to be yours; add --allow-read for it "
            "and the files that it needs",
            found->name, path);
    return true;
}

/* The system's version must not quietly take the place of one that a shell cannot have. */
static void make_stand_in(struct view *view, const struct toolchain *missing, int exit_code) {
    struct arena *arena = &view->arena;
    const char *script =
        arena_format(arena, "#!/bin/bash\nprintf 'hutch: %%s\\n' %s >&2\nexit %d\n",
                     text_shell_word(arena, missing->problem), exit_code);
    LIST_ADD(arena, &view->made,
             (struct made_file){path_join(arena, view->own.stand_ins, missing->name), script,
                                .executable = true});
}

static bool look_past_shim(struct search *search, struct entry *entry, struct toolchain *found) {
    if (!entry->has_shims)
        entry->choice = shims_choose(search->view, entry->dir);
    entry->has_shims = true;
    FOR_EACH (dir, entry->choice.dirs)
        if (look_in(search, *dir, found))
            return true;
    found->problem = entry->choice.problem;
    if (!found->problem)
        return false;
    entry->lacks_version = true;
    make_stand_in(search->view, found, SHELL_NOT_FOUND);
    return true;
}

static void look_up(struct search *search, struct toolchain *found) {
    struct view *view = search->view;
    FOR_EACH (entry, search->entries) {
        if (!look_access(&view->arena, path_join(&view->arena, entry->dir, found->name), X_OK))
            continue;
        bool is_shimmed = is_shim(view, entry->dir, found->name);
        if (!(is_shimmed ? look_past_shim(search, entry, found)
                         : look_in(search, entry->dir, found)))
            continue;
        if (!is_shimmed && !found->program && usual_of(found->name)->exact) {
            entry->lacks_grant = true;
            make_stand_in(view, found, SHELL_CANNOT_RUN);
        }
        return;
    }
    found->problem = arena_format(&view->arena, "%s is not on the PATH; install %s", found->name,
                                  usual_of(found->name)->install);
}

static void want(struct search *search, const char *name) {
    struct view *view = search->view;
    if (view_toolchain(view, name))
        return;
    search->wants_all |= is_launcher(name);
    struct toolchain found = {.name = name};
    if (strchr(name, '/')) {
        const char *from = view->work_dir ? view->work_dir : view->caller_dir;
        struct followed end = follow(view, path_name(name), path_join(&view->arena, from, name));
        found.real = end.real;
        found.program = end.reached ? name : NULL;
    } else {
        look_up(search, &found);
    }
    LIST_ADD(&view->arena, &view->toolchains, found);
    if (!found.program || view->arena.failed)
        return;
    if (!system_holds(found.real))
        follow_interpreter(search, path_name(name), found.real);
    if (usual_of(name)->needs)
        want(search, usual_of(name)->needs);
}

/* Tools such as uv use a project's venv though it is not on the PATH. */
static void follow_project_venvs(struct view *view) {
    static const char *const pythons[] = {".venv/bin/python", "venv/bin/python"};
    for (size_t i = 0; view->work_dir && i < COUNT(pythons); i++) {
        const char *python = path_join(&view->arena, view->work_dir, pythons[i]);
        if (is_executable(&view->arena, python))
            installation_follow(view, "the project's venv", python, true);
    }
}

/* With several versions chosen, as for tox, each has commands of its own. */
static void follow_all_chosen(struct search *search) {
    struct view *view = search->view;
    FOR_EACH (entry, search->entries)
        FOR_EACH (dir, entry->choice.dirs)
            if (installation_grant(view, path_name(path_parent(&view->arena, *dir)), *dir))
                LIST_ADD(&view->arena, &search->shown, *dir);
}

static void add_to_path(struct search *search, const char *dir, bool is_shown) {
    struct view *view = search->view;
    FOR_EACH (earlier, view->path)
        if (text_equal(earlier->path, dir))
            return;
    is_shown = is_shown || list_has(&search->shown, dir) || view_grant_at(view, dir);
    LIST_ADD(&view->arena, &view->path,
             (struct path_dir){dir, is_shown, text_equal(dir, search->view->own.stand_ins)});
}

/* The caller's folders keep their order, with each manager's choice in place of its shims. */
static void lay_out_path(struct search *search) {
    FOR_EACH (entry, search->entries) {
        FOR_EACH (dir, entry->choice.dirs)
            add_to_path(search, *dir, false);
        if (entry->lacks_version)
            add_to_path(search, search->view->own.stand_ins, true);
        if (!entry->has_shims || !text_equal(path_name(entry->dir), "shims"))
            add_to_path(search, entry->dir, system_holds(entry->dir));
        /* It comes second, so that a run of the command itself is refused with the very flag. */
        if (entry->lacks_grant)
            add_to_path(search, search->view->own.stand_ins, true);
    }
    text_list system = path_split_list(&search->view->arena, SYSTEM_PATH);
    FOR_EACH (dir, system)
        add_to_path(search, *dir, true);
}

void grant_toolchains(struct view *view) {
    struct arena *arena = &view->arena;
    /* What a kept home holds may need any toolchain. */
    struct search search = {view, .wants_all = !view->commands.count || view->kept_home};
    text_list dirs = path_split_list(arena, view->caller_path);
    FOR_EACH (dir, dirs) {
        const char *path = path_tidy(arena, path_join(arena, view->caller_dir, *dir));
        /* As a shell does, pass over a mount that has died, such as Windows' under WSL. */
        if (access(path, X_OK) == 0 || errno != EIO)
            LIST_ADD(arena, &search.entries, (struct entry){path});
    }

    FOR_EACH (name, view->commands)
        want(&search, *name);
    for (size_t i = 0; search.wants_all && i < COUNT(usual); i++)
        want(&search, usual[i].name);
    if (search.wants_all)
        follow_all_chosen(&search);
    if (view_toolchain(view, "uv"))
        follow_project_venvs(view);
    lay_out_path(&search);
}

static bool is_hidden(const struct view *view, const char *path) {
    FOR_EACH (guard, view->guards)
        if (guard->kind == GUARD_HIDE && path_below(guard->host, path))
            return true;
    return false;
}

/* A compiler finds its assembler and linker on this. */
static const char *fixed_path(struct view *view) {
    struct arena *arena = &view->arena;
    text_list dirs = {0};
    FOR_EACH (dir, view->path) {
        text_list steps = {0};
        const char *real = file_resolve(arena, "/", dir->path, &steps);
        bool is_fixed = dir->is_shown && !view_reaches(view, real, true);
        FOR_EACH (link, steps)
            is_fixed &= !view_reaches(view, *link, true);
        if (is_fixed)
            LIST_ADD(arena, &dirs, dir->path);
    }
    return arena_format(arena, "PATH=%s", path_join_list(arena, &dirs));
}

void toolchains_settle(struct view *view) {
    size_t kept = 0;
    FOR_EACH (grant, view->grants)
        if (grant->origin != GRANT_TOOLCHAIN || !is_hidden(view, grant->host))
            view->grants.at[kept++] = *grant;
    view->grants.count = kept;

    const char *path = view_toolchain(view, "cc") ? fixed_path(view) : NULL;
    FOR_EACH (toolchain, view->toolchains) {
        if (path && usual_of(toolchain->name)->fixed)
            LIST_ADD(&view->arena, &toolchain->compile_env, path);
        if (toolchain->program && is_hidden(view, toolchain->real)) {
            toolchain->program = NULL;
            toolchain->problem = arena_format(&view->arena,
                                              "%s is hidden; hide less, or put "
                                              "another %s first on the PATH",
                                              toolchain->real, toolchain->name);
        }
    }
}
