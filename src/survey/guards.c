/* Guards the files that the host acts on without being asked, and the caller's credentials. */
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "survey/parts.h"

enum { MAX_GUARDS = 10000 };

static const char *const credential_stores[] = {
    ".Xauthority",
    ".aws",
    ".azure",
    ".bash_history",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/chromium",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/glab-cli",
    ".config/google-chrome",
    ".config/rclone",
    ".docker/config.json",
    ".gem/credentials",
    ".git-credentials",
    ".gnupg",
    ".gradle/gradle.properties",
    ".kube",
    ".local/share/keyrings",
    ".m2/settings.xml",
    ".mozilla",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pgpass",
    ".pki",
    ".pypirc",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    ".zsh_history",
#ifdef HUTCH_MACOS
    ".zsh_sessions",
    "Library/Application Support/Firefox",
    "Library/Application Support/Google/Chrome",
    "Library/Cookies",
    "Library/Keychains",
#endif
};

static const char *const start_up_files[] = {
    ".bash_aliases",
    ".bash_login",
    ".bash_logout",
    ".bash_profile",
    ".bashrc",
    ".claude.json",
    ".config/autostart",
    ".config/environment.d",
    ".config/fish",
    ".config/systemd",
    ".cshrc",
    ".kshrc",
    ".pam_environment",
    ".profile",
    ".tcshrc",
    ".xprofile",
    ".xsessionrc",
    ".zlogin",
    ".zlogout",
    ".zprofile",
    ".zshenv",
    ".zshrc",
#ifdef HUTCH_MACOS
    "Library/Application Support/Claude",
    "Library/LaunchAgents",
    "Library/Preferences",
#endif
};

static const char *const client_configs[] = {
    ".mcp.json",        ".claude/settings.json", ".claude/settings.local.json",
    ".codex",           ".cursor/mcp.json",      ".cursor/hooks.json",
    ".cursor/cli.json", ".vscode/mcp.json",
};

static const char *const own_programs[] = {
    "hutch",      "hutch-component", "hutch-gate",           "hutch-http",
    "hutch-init", "hutch-wasm",      "../lib/libhutch.so.0", "../libexec/libhutch.so.0"};

static bool holds_toolchain(const struct view *view, const char *dir) {
    FOR_EACH (grant, view->grants)
        if (grant->origin == GRANT_TOOLCHAIN && path_below(dir, grant->host))
            return true;
    return false;
}

const char *guard_add(struct view *view, const char *from, struct guard guard) {
    text_list links = {0};
    guard.host = file_resolve(&view->arena, from, guard.host, &links);
    if (view_reaches(view, guard.host, guard.kind != GUARD_HIDE) ||
        (guard.kind == GUARD_HIDE && holds_toolchain(view, guard.host)))
        LIST_ADD(&view->arena, &view->guards, guard);
    /* Replacing a link on the way would do as much as changing the file. */
    FOR_EACH (link, links)
        if (view_reaches(view, *link, true))
            LIST_ADD(&view->arena, &view->guards,
                     (struct guard){.host = *link, .reason = guard.reason, .kind = GUARD_PIN});
    return guard.host;
}

static void guard_each(struct view *view, const char *from, const char *const *names, size_t count,
                       struct guard like) {
    for (size_t i = 0; i < count; i++) {
        like.host = names[i];
        guard_add(view, from, like);
    }
}

static void guard_client_configs(struct view *view, const char *dir) {
    struct guard guard = {.reason = "an MCP client's config", .kind = GUARD_READ_ONLY};
    guard_each(view, dir, client_configs, COUNT(client_configs), guard);
    LOOK_IN(&view->arena, claude, path_join(&view->arena, dir, ".claude"));
    for (struct dirent *entry; (entry = folder_next(&claude));) {
        guard.host = path_join(&view->arena, ".claude", entry->d_name);
        if (fnmatch("settings*.json", entry->d_name, 0) == 0)
            guard_add(view, dir, guard);
    }
}

/* Even when the home is not granted, its files may be links into a tree that is. */
static void guard_home(struct view *view, const char *home) {
    guard_each(view, home, credential_stores, COUNT(credential_stores),
               (struct guard){.reason = "a credential store", .kind = GUARD_HIDE});
    guard_each(view, home, start_up_files, COUNT(start_up_files),
               (struct guard){.reason = "a start-up file", .kind = GUARD_READ_ONLY});
    guard_client_configs(view, home);
}

void guard_known_files(struct view *view, const struct caller *caller) {
    bool any_named = false;
    FOR_EACH (grant, view->grants) {
        any_named |= grant->origin >= GRANT_NAMED;
        if (grant->origin != GRANT_NAMED || S_ISSOCK(grant->type))
            continue;
        if (!grant->writable && text_equal(grant->host, grant->guest))
            guard_add(view, "/",
                      (struct guard){.host = grant->host,
                                     .reason = "granted for reading only",
                                     .kind = GUARD_READ_ONLY});
        if (grant->writable && S_ISDIR(grant->type))
            guard_client_configs(view, grant->host);
    }
    const char *home = view->caller_home;
    if (home && (any_named || view_reaches(view, home, false)))
        guard_home(view, home);
    if (any_named && home && caller->account_home && !text_equal(home, caller->account_home))
        guard_home(view, caller->account_home);
}

/* Compiled Wasm is native code, so the cache is made now if a guest could otherwise make it. */
static hutch_status guard_cache(struct view *view, const char *given, hutch_error *err) {
    const char *cache = file_resolve(&view->arena, view->caller_dir, given, NULL);
    FOR_EACH (grant, view->grants)
        if (grant->writable && path_below(cache, grant->host))
            return error_set(err, HUTCH_DENIED,
                             "cannot let guests write %s: it is in the compile cache %s; choose "
                             "another --cache-dir",
                             grant->host, cache);
    if (survey_may_write(view) && view_reaches(view, cache, true) &&
        !file_make_dirs(-1, cache, 0700))
        return error_set(err, HUTCH_SYSTEM, "cannot make the cache %s: %m; try another --cache-dir",
                         cache);
    guard_add(view, view->caller_dir,
              (struct guard){given, "Hutch's compile cache", GUARD_EXCLUSIVE, true});
    view->cache_dir = cache;
    return HUTCH_OK;
}

/* A guest of an earlier sandbox may have left a link there, to have another file written to. */
static hutch_status guard_audit_log(struct view *view, const char *given, hutch_error *err) {
    text_list links = {0};
    view->audit_log = file_resolve(&view->arena, view->caller_dir, given, &links);
    FOR_EACH (link, links)
        if (view_reaches(view, *link, true))
            return error_set(err, HUTCH_DENIED,
                             "the way to the audit log passes %s, a link that a guest could have "
                             "made; give --audit-log the real path",
                             *link);
    guard_add(view, "/", (struct guard){view->audit_log, "the audit log", GUARD_READ_ONLY});
    return HUTCH_OK;
}

hutch_status guard_own_files(struct view *view, const hutch_policy *policy, const char *program_dir,
                             hutch_error *err) {
    struct arena *arena = &view->arena;
    struct guard own = {.reason = "one of Hutch's own files", .kind = GUARD_READ_ONLY};
    if (view_reaches(view, program_dir, true))
        guard_each(view, program_dir, own_programs, COUNT(own_programs), own);
    const char *configs = caller_xdg_dir(view, "XDG_CONFIG_HOME", ".config");
    view->config_dir = configs ? path_join(arena, configs, "hutch") : NULL;
    if (configs)
        guard_each(view, "/", &view->config_dir, 1, own);
    const text_list *extensions[] = {&policy->tool_dirs, &policy->skill_dirs};
    for (size_t i = 0; i < COUNT(extensions); i++) {
        FOR_EACH (dir, *extensions[i]) {
            own.host = caller_expand(view, *dir);
            guard_add(view, view->caller_dir, own);
        }
    }
    own.host = SHARE_DIR;
    guard_add(view, program_dir, own);
    guard_each(view, "/", policy->files.at, policy->files.count,
               (struct guard){.reason = "a policy file", .kind = GUARD_READ_ONLY});

    if (policy->audit_log)
        TRY(guard_audit_log(view, caller_expand(view, policy->audit_log), err));

    /* Other runs use the usual cache even if this one does not. */
    const char *caches = caller_xdg_dir(view, "XDG_CACHE_HOME", ".cache");
    if (caches)
        TRY(guard_cache(view, path_join(arena, caches, "hutch"), err));
    if (policy->cache_dir)
        TRY(guard_cache(view, caller_expand(view, policy->cache_dir), err));
    return HUTCH_OK;
}

/* Of two guards on one path, the stronger comes first. */
static int by_host_path(const void *left, const void *right) {
    const struct guard *a = left, *b = right;
    int order = path_compare(a->host, b->host);
    if (order)
        return order;
    return a->kind == b->kind ? b->firm - a->firm : (int)b->kind - (int)a->kind;
}

static const struct grant *grant_of(const struct view *view, const struct guard *guard) {
    FOR_EACH (grant, view->grants)
        if (text_equal(grant->host, guard->host) && (grant->writable || guard->kind == GUARD_HIDE))
            return grant;
    return NULL;
}

static bool holds_grant(const struct view *view, const char *dir) {
    FOR_EACH (grant, view->grants)
        if (path_below(dir, grant->host))
            return true;
    return false;
}

/* A mask over a folder would cover a grant inside it, so its entries are hidden one by one. */
static hutch_status hide_entries(struct view *view, struct guard guard, hutch_error *err) {
    const char *folder = guard.host;
    LOOK_IN(&view->arena, dir, folder);
    if (dir.fd < 0)
        return error_set(err, HUTCH_SYSTEM, "cannot list %s to hide what is in it: %m", folder);
    LIST_ADD(&view->arena, &view->guards,
             (struct guard){.host = folder, .reason = guard.reason, .kind = GUARD_READ_ONLY});
    guard.firm = false;
    for (struct dirent *entry; (entry = folder_next(&dir));) {
        guard.host = path_join(&view->arena, folder, entry->d_name);
        LIST_ADD(&view->arena, &view->guards, guard);
    }
    return HUTCH_OK;
}

hutch_status guards_settle(struct view *view, hutch_error *err) {
    size_t kept = 0;
    for (size_t i = 0; i < view->guards.count; i++) {
        if (view->guards.count > MAX_GUARDS)
            return error_set(
                err, HUTCH_LIMIT,
                "more than %d paths would be hidden or guarded; hide their folders, or grant fewer",
                MAX_GUARDS);
        struct guard guard = view->guards.at[i];
        const struct grant *named = grant_of(view, &guard);
        if (named && guard.kind == GUARD_HIDE && (guard.firm || named->origin != GRANT_NAMED))
            return error_set(err, HUTCH_INVALID,
                             "%s is both hidden and granted by %s; hide what is inside it, or "
                             "grant less",
                             guard.host, named->rule);
        if (named)
            continue;
        if (guard.kind == GUARD_HIDE && holds_grant(view, guard.host))
            TRY(hide_entries(view, guard, err));
        else
            view->guards.at[kept++] = guard;
    }
    view->guards.count = kept;
    if (kept)
        qsort(view->guards.at, kept, sizeof *view->guards.at, by_host_path);
    /* Only the first guard on a path counts, and a config may have one for another reason too. */
    for (size_t i = kept; i > 1; i--)
        if (text_equal(view->guards.at[i - 2].host, view->guards.at[i - 1].host))
            view->guards.at[i - 2].takes_git_settings &= view->guards.at[i - 1].takes_git_settings;
    return HUTCH_OK;
}
