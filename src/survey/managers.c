#include "survey/managers.h"

#include <ctype.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/look.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "survey/installation.h"
#include "survey/parts.h"

enum { MAX_SETTINGS_SIZE = 256 << 10, MAX_VERSIONS = 32 };

/* Where each manager keeps its installations. */
static const struct store {
    const char *variable, *usual, *below;
} stores[] = {
    {"RUSTUP_HOME", "~/.rustup", "toolchains"}, {"PYENV_ROOT", "~/.pyenv", "versions"},
    {"NVM_DIR", "~/.nvm", "versions"},          {"UV_PYTHON_INSTALL_DIR", "uv/python", ""},
    {"ASDF_DATA_DIR", "~/.asdf", "installs"},   {"MISE_DATA_DIR", "mise", "installs"},
    {"MAMBA_ROOT_PREFIX", "~/.conda", "envs"},
};

/* These share one layout. The last stands for any that is not known by its folder's name. */
static const struct {
    const char *name, *variable, *file;
} env_managers[] = {
    {"rbenv", "RBENV_VERSION", ".ruby-version"},
    {"nodenv", "NODENV_VERSION", ".node-version"},
    {"goenv", "GOENV_VERSION", ".go-version"},
    {"pyenv", "PYENV_VERSION", ".python-version"},
};

/* The versions that a file or a variable asks for. */
struct wish {
    text_list versions;
    const char *source;
    bool is_link; /* It may lead to a secret, so its words are never shown. */
};

const char *read_settings(struct arena *arena, const char *path) {
    const char *text = file_read_text(arena, path, MAX_SETTINGS_SIZE);
    return text ? text + text_bom_size(text, strlen(text)) : "";
}

const char *setting_in(struct arena *arena, const char *text, const char *key) {
    for (const char *at = text; *(at += strspn(at, " \t\r\n\"'")); at += strcspn(at, "\n")) {
        if (!text_starts(at, key) || !strspn(at + strlen(key), " \t=\"'"))
            continue;
        at += strlen(key);
        at += strspn(at, " \t=\"'");
        return arena_slice(arena, at, strcspn(at, "\r\n"));
    }
    return NULL;
}

static text_list words_of(struct arena *arena, const char *text) {
    text_list words = {0};
    while (text && *(text += strspn(text, " \t\r\n:,=\"'[]{}")) && words.count < MAX_VERSIONS) {
        size_t length = strcspn(text, *text == '#' ? "\n" : " \t\r\n:,=\"'[]{}");
        if (*text != '#')
            LIST_ADD(arena, &words, arena_slice(arena, text, length));
        text += length;
    }
    return words;
}

/* `key` is NULL for a file that holds nothing but versions. */
static struct wish wish_in_file(struct arena *arena, const char *dir, const char *name,
                                const char *key) {
    const char *path = path_join(arena, dir, name), *text = read_settings(arena, path);
    if (!*text)
        return (struct wish){0};
    return (struct wish){words_of(arena, key ? setting_in(arena, text, key) : text), path,
                         file_read_link(arena, path) != NULL};
}

static struct wish wish_in_variable(struct arena *arena, const char *variable) {
    return (struct wish){words_of(arena, getenv(variable)), variable};
}

/* The folders in which a manager looks for a project's files, nearest first. */
static text_list project_dirs(struct view *view) {
    text_list dirs = {0};
    for (const char *dir = view->work_dir ? view->work_dir : view->caller_dir; *dir;
         dir = path_has_name(dir) ? path_parent(&view->arena, dir) : "")
        LIST_ADD(&view->arena, &dirs, dir);
    return dirs;
}

static bool is_dir(struct arena *arena, const char *path) {
    struct stat info;
    return look_stat(arena, path, &info) && S_ISDIR(info.st_mode);
}

/* `version` itself, or else the newest that goes on from it with `joint` and then `next`. */
static const char *find_version(struct arena *arena, const char *store, const char *version,
                                char joint, int (*next)(int)) {
    if (*version == '/' || *version == '.' || strstr(version, ".."))
        return NULL;
    const char *found = path_join(arena, store, version);
    if (is_dir(arena, found))
        return found;
    found = NULL;
    LOOK_IN(arena, dir, store);
    for (struct dirent *entry; (entry = folder_next(&dir));) {
        const char *name = entry->d_name, *rest = name + strlen(version);
        if (!text_starts(name, version) || *rest != joint || !next((unsigned char)rest[1]))
            continue;
        /* Such as 3.13.0t or 3.14.0rc1, which are chosen only by their full name. */
        if (joint == '.' && rest[strspn(rest, "0123456789.")])
            continue;
        if (!found || strverscmp(name, found) > 0)
            found = arena_text(arena, name);
    }
    return found ? path_join(arena, store, found) : NULL;
}

static const char *not_installed(struct arena *arena, const struct wish *wish, const char *version,
                                 const char *install) {
    if (wish->is_link)
        return arena_format(arena, "%s names a version that is not installed; add it with '%s'",
                            wish->source, install);
    return arena_format(arena, "%s asks for %.80s, which is not installed; run: %s %s",
                        wish->source, version, install,
                        text_shell_word(arena, arena_format(arena, "%.80s", version)));
}

static void choose_versions(struct arena *arena, const char *store, const struct wish *wish,
                            const char *install, struct choice *choice) {
    static const char *const command_dirs[] = {"bin", "go/bin", ""};
    FOR_EACH (version, wish->versions) {
        const char *prefix = find_version(arena, store, *version, '.', isdigit);
        if (!prefix && !choice->problem && !text_equal(*version, "system"))
            choice->problem = not_installed(arena, wish, *version, install);
        size_t i = 0;
        while (prefix && *command_dirs[i] &&
               !is_dir(arena, path_join(arena, prefix, command_dirs[i])))
            i++;
        if (prefix)
            LIST_ADD(arena, &choice->dirs, path_join(arena, prefix, command_dirs[i]));
    }
}

static struct choice choose_as_pyenv(struct view *view, const char *root) {
    struct arena *arena = &view->arena;
    size_t row = 0;
    while (row + 1 < COUNT(env_managers) && !strstr(path_name(root), env_managers[row].name))
        row++;
    struct wish wish = wish_in_variable(arena, env_managers[row].variable);
    text_list dirs = project_dirs(view);
    FOR_EACH (dir, dirs)
        if (!wish.versions.count)
            wish = wish_in_file(arena, *dir, env_managers[row].file, NULL);
    if (!wish.versions.count)
        wish = wish_in_file(arena, root, "version", NULL);
    struct choice choice = {0};
    choose_versions(arena, path_join(arena, root, "versions"), &wish,
                    arena_format(arena, "%s install", env_managers[row].name), &choice);
    return choice;
}

static const char *asdf_variable(struct arena *arena, const char *tool) {
    char name[NAME_MAX + 1] = "";
    for (size_t i = 0; tool[i]; i++)
        name[i] = (char)(tool[i] == '-' ? '_' : toupper((unsigned char)tool[i]));
    return arena_format(arena, "ASDF_%s_VERSION", name);
}

static struct choice choose_as_asdf_or_mise(struct view *view, const char *root) {
    struct arena *arena = &view->arena;
    bool is_mise = strstr(path_name(root), "mise");
    text_list names = path_split_list(
        arena, is_mise ? "mise.local.toml:mise.toml:.mise.toml:.config/mise/config.toml:"
                         ".tool-versions"
                       : ".tool-versions");
    text_list dirs = project_dirs(view);
    if (view->caller_home)
        LIST_ADD(arena, &dirs, view->caller_home);
    struct choice choice = {0};
    const char *installs = path_join(arena, root, "installs");
    LOOK_IN(arena, tools, installs);
    for (struct dirent *entry; (entry = folder_next(&tools));) {
        const char *tool = entry->d_name;
        struct wish wish = wish_in_variable(arena, asdf_variable(arena, tool));
        for (size_t i = 0; !wish.versions.count && i < dirs.count * names.count; i++)
            wish = wish_in_file(arena, dirs.at[i / names.count], names.at[i % names.count], tool);
        choose_versions(arena, path_join(arena, installs, tool), &wish,
                        is_mise ? "mise install" : arena_format(arena, "asdf install %s", tool),
                        &choice);
    }
    return choice;
}

static const char *store_root(struct view *view, const struct store *store) {
    const char *set = getenv(store->variable);
    if (set && *set == '/')
        return arena_text(&view->arena, set);
    const char *data = caller_xdg_dir(view, "XDG_DATA_HOME", ".local/share");
    return path_join(&view->arena, data ? data : "/", caller_expand(view, store->usual));
}

static struct wish rust_wish_in(struct arena *arena, const char *dir, const char *settings,
                                const char *settings_path) {
    struct wish wish = {words_of(arena, setting_in(arena, settings, dir)), settings_path};
    if (!wish.versions.count)
        wish = wish_in_file(arena, dir, "rust-toolchain", "channel");
    /* The older form of that file is a bare name. */
    if (!wish.versions.count && wish.source && !strchr(read_settings(arena, wish.source), '['))
        wish = wish_in_file(arena, dir, "rust-toolchain", NULL);
    if (!wish.versions.count)
        wish = wish_in_file(arena, dir, "rust-toolchain.toml", "channel");
    return wish;
}

static struct choice choose_as_rustup(struct view *view) {
    struct arena *arena = &view->arena;
    const char *root = store_root(view, &stores[0]);
    const char *path = path_join(arena, root, "settings.toml"), *text = read_settings(arena, path);
    struct wish wish = wish_in_variable(arena, "RUSTUP_TOOLCHAIN");
    text_list dirs = project_dirs(view);
    for (size_t i = 0; !wish.versions.count && i < dirs.count; i++) {
        wish = rust_wish_in(arena, dirs.at[i], text, path);
        if (!wish.versions.count && wish.source &&
            setting_in(arena, read_settings(arena, wish.source), "path"))
            return (struct choice){
                .problem = arena_format(arena,
                                        "%s names a toolchain by its path; give it a name with "
                                        "'rustup toolchain link', and use that as the channel",
                                        wish.source)};
    }
    if (!wish.versions.count)
        wish = (struct wish){words_of(arena, setting_in(arena, text, "default_toolchain")), path};
    if (!wish.versions.count)
        return (struct choice){.problem = "rustup has no toolchain; run: rustup default stable"};

    /* A channel's folder ends with the machine's triple. */
    const char *prefix = find_version(arena, path_join(arena, root, "toolchains"),
                                      wish.versions.at[0], '-', isalpha);
    struct choice choice = {0};
    if (prefix)
        LIST_ADD(arena, &choice.dirs, path_join(arena, prefix, "bin"));
    else
        choice.problem =
            not_installed(arena, &wish, wish.versions.at[0], "rustup toolchain install");
    return choice;
}

static bool is_rustup_proxy(struct arena *arena, const char *dir, const char *command) {
    struct stat proxy, rustup;
    return (text_starts(command, "cargo") || text_starts(command, "rust")) &&
           !text_equal(command, "rustup") &&
           look_stat(arena, path_join(arena, dir, command), &proxy) &&
           look_stat(arena, path_join(arena, dir, "rustup"), &rustup) &&
           file_is_same(&proxy, &rustup);
}

static bool lies_beside(struct arena *arena, const char *dir, const char *name) {
    return text_equal(path_name(dir), "shims") &&
           is_dir(arena, path_join(arena, path_parent(arena, dir), name));
}

bool is_shim(struct view *view, const char *dir, const char *command) {
    struct arena *arena = &view->arena;
    return lies_beside(arena, dir, "versions") || lies_beside(arena, dir, "installs") ||
           is_rustup_proxy(arena, dir, command);
}

struct choice shims_choose(struct view *view, const char *dir) {
    struct arena *arena = &view->arena;
    if (lies_beside(arena, dir, "versions"))
        return choose_as_pyenv(view, path_parent(arena, dir));
    if (lies_beside(arena, dir, "installs"))
        return choose_as_asdf_or_mise(view, path_parent(arena, dir));
    return choose_as_rustup(view);
}

/* Where `path` leads, or a text that is no path if a guest could have bent the way. */
static const char *resolve_if_unbent(struct view *view, const char *path) {
    text_list links = {0};
    const char *real = file_resolve(&view->arena, view->caller_dir, path, &links);
    FOR_EACH (link, links)
        if (is_guest_made(view, *link))
            return "-";
    return real;
}

static bool is_conda_environment(struct view *view, const char *prefix) {
    struct arena *arena = &view->arena;
    const char *list = resolve_if_unbent(view, caller_expand(view, "~/.conda/environments.txt"));
    const char *text = *list == '/' && !is_guest_made(view, list) ? read_settings(arena, list) : "";
    while (*(text += strspn(text, "\r\n"))) {
        const char *line = arena_slice(arena, text, strcspn(text, "\r\n"));
        if (text_equal(resolve_if_unbent(view, line), prefix))
            return true;
        text += strcspn(text, "\r\n");
    }
    return false;
}

bool is_managed(struct view *view, const char *prefix) {
    struct arena *arena = &view->arena;
    for (size_t i = 0; i < COUNT(stores); i++) {
        const char *store = path_join(arena, store_root(view, &stores[i]), stores[i].below);
        if (path_below(resolve_if_unbent(view, store), path_parent(arena, prefix)))
            return true;
    }
    text_list dirs = path_split_list(arena, view->caller_path);
    FOR_EACH (given, dirs) {
        const char *dir = resolve_if_unbent(view, *given), *above = path_parent(arena, dir);
        if (*dir != '/' || is_guest_made(view, dir))
            continue;
        if (text_equal(dir, path_join(arena, prefix, "bin")) ||
            (lies_beside(arena, dir, "versions") &&
             path_below(path_join(arena, above, "versions"), prefix)))
            return true;
    }
    return is_conda_environment(view, prefix);
}
