/* Who the caller is, and the small files that say so inside the sandbox. */
#include <limits.h>
#include <pwd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/look.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "survey/parts.h"

enum { OVERFLOW_ID = 65534 };

const char *caller_expand(struct view *view, const char *path) {
    return path_expand_home(&view->arena, view->caller_home, path);
}

const char *caller_xdg_dir(struct view *view, const char *variable, const char *below_home) {
    const char *set = getenv(variable);
    if (set && *set == '/')
        return arena_text(&view->arena, set);
    return view->caller_home ? path_join(&view->arena, view->caller_home, below_home) : NULL;
}

static void read_git_config(struct view *view, struct git_config *config) {
    struct arena *arena = &view->arena;
    config->home = view->caller_home;
    git_config_read(arena, config, "/etc/gitconfig");
    const char *chosen = getenv("GIT_CONFIG_GLOBAL");
    if (chosen) {
        git_config_read(arena, config, path_join(arena, view->caller_dir, chosen));
        return;
    }
    const char *xdg = caller_xdg_dir(view, "XDG_CONFIG_HOME", ".config");
    if (xdg)
        git_config_read(arena, config, path_join(arena, xdg, "git/config"));
    if (view->caller_home)
        git_config_read(arena, config, path_join(arena, view->caller_home, ".gitconfig"));
}

hutch_status caller_look_up(struct view *view, struct caller *caller, hutch_error *err) {
    struct arena *arena = &view->arena;
    char text[PATH_MAX];
    if (!getcwd(text, sizeof text))
        return error_set(err, HUTCH_SYSTEM, "cannot find the current directory: %m; cd elsewhere");
    view->caller_dir = arena_text(arena, text);

    struct passwd account, *found = NULL;
    errno = getpwuid_r(geteuid(), &account, text, sizeof text, &found);
    if (errno)
        look_failed(arena, "/etc/passwd");
    const char *name = found ? account.pw_name : getenv("USER");
    caller->name = name && *name && !strpbrk(name, ":\n") ? arena_text(arena, name) : "user";
    if (found && *account.pw_dir == '/')
        caller->account_home = file_resolve(arena, "/", account.pw_dir, NULL);

    const char *home = getenv("HOME"), *path = getenv("PATH");
    view->caller_home =
        home && *home == '/' ? file_resolve(arena, "/", home, NULL) : caller->account_home;
    view->caller_path = arena_text(arena, path ? path : "");
    read_git_config(view, &caller->git);
    return HUTCH_OK;
}

static void make_file(struct view *view, const char *path, const char *content) {
    LIST_ADD(&view->arena, &view->made, (struct made_file){.path = path, .content = content});
}

/* Files of other owners all show the overflow id, so it is named too. */
static void make_accounts(struct view *view, const char *name) {
    struct arena *arena = &view->arena;
    unsigned user = geteuid(), group = getegid();
    make_file(view, "/etc/passwd",
              arena_format(arena, "%s:x:%u:%u::%s:/bin/sh\n%s%s", name, user, group, view->own.home,
                           user == 0 ? "" : "root:x:0:0::/root:/bin/sh\n",
                           user == OVERFLOW_ID ? "" : "nobody:x:65534:65534::/:/bin/false\n"));
    make_file(view, "/etc/group",
              arena_format(arena, "root:x:0:\nnogroup:x:65534:\n%s",
                           group == 0 || group == OVERFLOW_ID
                               ? ""
                               : arena_format(arena, "%s:x:%u:\n", name, group)));
}

static const char *with_backslashes(struct arena *arena, const char *text, const char *special) {
    char *copy = arena_take(arena, strlen(text) * 2 + 1), *end = copy;
    if (!copy)
        return "";
    for (; *text; text++) {
        if (strchr(special, *text))
            *end++ = '\\';
        *end++ = (char)(*text == '\n' ? '?' : *text);
    }
    *end = '\0';
    return copy;
}

static const char *git_identity(struct view *view, const struct git_config *config) {
    static const char *const carried[][3] = {
        {"user.name", "user", "name"},
        {"user.email", "user", "email"},
        {"init.defaultbranch", "init", "defaultBranch"},
    };
    struct arena *arena = &view->arena;
    const char *git_dir = view->work_dir ? path_join(arena, view->work_dir, ".git") : NULL;
    const char *text = "";
    for (size_t i = 0; i < COUNT(carried); i++) {
        const char *value = git_config_get(arena, config, carried[i][0], git_dir);
        if (value)
            text = arena_format(arena, "%s[%s]\n\t%s = \"%s\"\n", text, carried[i][1],
                                carried[i][2], with_backslashes(arena, value, "\\\""));
    }
    return text;
}

/* `git add -A` gives up at a file that it cannot read, unless it ignores that file. */
static const char *make_git_ignore(struct view *view) {
    struct arena *arena = &view->arena;
    struct buffer lines = {.limit = SIZE_MAX};
    FOR_EACH (guard, view->guards) {
        const char *below = view->work_dir ? path_below(view->work_dir, guard->host) : NULL;
        if (guard->kind != GUARD_HIDE || !below)
            continue;
        const char *line = arena_format(arena, "/%s\n", with_backslashes(arena, below, "\\*?[ "));
        buffer_put(&lines, line, strlen(line));
    }
    const char *path = lines.length ? path_join(arena, view->own.files, "gitignore") : NULL;
    if (path)
        make_file(view, path, arena_slice(arena, lines.data, lines.length));
    arena->failed |= lines.failed;
    buffer_free(&lines);
    return path ? arena_format(arena, "[core]\n\texcludesFile = \"%s\"\n",
                               with_backslashes(arena, path, "\\\""))
                : "";
}

/* A kept home outlasts the caller's settings and this policy, so nothing of either goes there. */
static void make_git_config(struct view *view, const struct git_config *config) {
    const char *identity = git_identity(view, config);
    if (*identity && !view->kept_home)
        make_file(view, path_join(&view->arena, view->own.home, ".gitconfig"), identity);
    const char *path = "/etc/gitconfig";
    if (view_shares_root(view)) {
        path = path_join(&view->arena, view->own.files, "gitconfig");
        LIST_ADD(&view->arena, &view->own_env,
                 arena_format(&view->arena, "GIT_CONFIG_SYSTEM=%s", path));
    }
    /* A detached gc would be killed with its call, and leave locks in the user's repository. */
    make_file(view, path,
              arena_format(&view->arena, "[gc]\n\tautoDetach = false\n%s%s%s",
                           view->git_credentials ? view->git_credentials : "",
                           make_git_ignore(view), view->kept_home ? identity : ""));
}

void caller_make_files(struct view *view, const struct caller *caller) {
    make_accounts(view, caller->name);
    char host[HOST_NAME_MAX + 1] = "hutch";
    if (view_shares_root(view))
        gethostname(host, sizeof host);
    make_file(view, "/etc/hosts",
              arena_format(&view->arena, "127.0.0.1 localhost %s\n::1 localhost\n", host));
    make_git_config(view, &caller->git);
}
