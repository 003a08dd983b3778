#include "policy/view.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"

const char *const view_devices[] = {"/dev/null",    "/dev/zero", "/dev/full", "/dev/random",
                                    "/dev/urandom", "/dev/tty",  NULL};

void view_place_own_paths(struct view *view) {
    struct arena *arena = &view->arena;
    struct own_paths *own = &view->own;
    if (!own->root || !*own->root) {
        *own = (struct own_paths){"",       PRIVATE_HOME, PRIVATE_WORK_DIR,
                                  CODE_DIR, PRIVATE_SHM,  "/etc/hutch"};
    } else {
        own->home = arena_format(arena, "%s" PRIVATE_HOME, own->root);
        own->work_dir = arena_format(arena, "%s" PRIVATE_WORK_DIR, own->root);
        own->files = own->code = arena_format(arena, "%s" CODE_DIR, own->root);
        own->scratch = arena_format(arena, "%s" PRIVATE_SHM, own->root);
        LIST_ADD(arena, &view->own_env, arena_format(arena, "TMPDIR=%s" PRIVATE_TMP, own->root));
    }
    own->stand_ins = path_join(arena, own->files, "missing");
}

const struct grant *view_grant_at(const struct view *view, const char *guest_path) {
    const struct grant *innermost = NULL;
    FOR_EACH (grant, view->grants)
        if (!grant->redundant && path_below(grant->guest, guest_path))
            innermost = grant;
    return innermost;
}

const char *view_host_path(const struct view *view, struct arena *arena, const char *guest_path) {
    const struct grant *grant = view_grant_at(view, guest_path);
    return grant ? path_join(arena, grant->host, path_below(grant->guest, guest_path)) : guest_path;
}

bool view_reaches(const struct view *view, const char *host_path, bool writable) {
    FOR_EACH (grant, view->grants)
        if ((grant->writable || !writable) && path_below(grant->host, host_path))
            return true;
    return false;
}

bool view_leads_to_grant(const struct view *view, const char *guest_dir) {
    FOR_EACH (grant, view->grants)
        if (path_below(guest_dir, grant->guest))
            return true;
    return false;
}

bool view_guard_binds(const struct guard *guard, const struct grant *grant) {
    const char *below = path_below(grant->host, guard->host);
    return below && *below && (grant->writable || guard->kind == GUARD_HIDE);
}

static const struct guard *strongest_guard(const struct view *view, const struct grant *grant,
                                           const char *path) {
    const struct guard *strongest = NULL;
    FOR_EACH (guard, view->guards)
        if (guard->kind > (strongest ? strongest->kind : GUARD_IF_HOSTS) &&
            view_guard_binds(guard, grant) && path_below(guard->host, path))
            strongest = guard;
    return strongest;
}

static struct verdict refusal(struct arena *arena, const char *reason, const char *path,
                              mode_t type, bool write) {
    const char *flag = write ? "--allow-read-write" : "--allow-read";
    if (S_ISSOCK(type))
        flag = "--allow-socket";
    return (struct verdict){
        .reason = reason,
        .remedy = path_has_name(path)
                      ? arena_format(arena, "%s %s", flag, text_shell_word(arena, path))
                      : "",
    };
}

static struct verdict judge_in_grant(const struct view *view, struct arena *arena,
                                     const struct grant *grant, const char *path, mode_t type,
                                     bool write) {
    const struct guard *guard = strongest_guard(view, grant, path);
    if (guard && (write || guard->kind == GUARD_HIDE)) {
        const char *reason = arena_format(
            arena, "%s is %s: it is %s", text_equal(guard->host, path) ? "the path" : guard->host,
            guard->kind == GUARD_HIDE ? "hidden" : "read-only", guard->reason);
        if (guard->firm)
            return (struct verdict){.reason = reason, .remedy = ""};
        return refusal(arena, reason, guard->host, text_equal(guard->host, path) ? type : 0, write);
    }
    if (S_ISSOCK(type) && !S_ISSOCK(grant->type))
        return refusal(arena, "granting its folder does not grant a socket", path, type, write);
    if (write && !grant->writable && !text_equal(grant->host, grant->guest)) {
        const char *mapping = arena_format(arena, "%s::%s", grant->host, grant->guest);
        return (struct verdict){
            false, "map_dirs grants reading only",
            arena_format(arena, "--map-dir %s", text_shell_word(arena, mapping))};
    }
    if (write && !grant->writable && !S_ISSOCK(type))
        return refusal(arena, arena_format(arena, "%s grants reading only", grant->rule),
                       type ? path : path_parent(arena, path), type, write);
    const char *reason = arena_format(arena, "%s grants %s", grant->rule, grant->host);
    if (!text_equal(grant->host, grant->guest))
        reason = arena_format(arena, "%s as %s", reason, grant->guest);
    return (struct verdict){.allowed = true, .reason = reason, .remedy = ""};
}

static bool is_own(const struct view *view, const char *path) {
    for (const char *const *device = view_devices; *device; device++)
        if (text_equal(path, *device))
            return true;
    FOR_EACH (file, view->made)
        if (!file->is_link && text_equal(path, file->path))
            return true;
    return path_below("/proc", path);
}

struct verdict view_judge(const struct view *view, struct arena *arena, const char *host_path,
                          mode_t type, bool write) {
    struct verdict verdict = {0};
    FOR_EACH (grant, view->grants) {
        if (!path_below(grant->host, host_path))
            continue;
        struct verdict here = judge_in_grant(view, arena, grant, host_path, type, write);
        if (here.allowed || !verdict.allowed)
            verdict = here;
    }
    if (verdict.reason)
        return verdict;
    if (is_own(view, host_path))
        return (struct verdict){!write || text_starts(host_path, "/dev/"),
                                "the sandbox has its own", ""};
    /* Only what exists can be granted, so a new file needs its folder. */
    return refusal(arena, "nothing in the policy grants it",
                   type ? host_path : path_parent(arena, host_path), type, write);
}
