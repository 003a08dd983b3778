/* Turns the paths that a policy names into grants. */
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/look.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "survey/parts.h"

/* A path of the policy, and the links that were followed to find it. */
struct request {
    const char *given;
    struct grant grant;
    mode_t wanted_type; /* Zero for a file or a directory. */
    text_list links;
};

typedef LIST(struct request) request_list;

static bool is_private(const char *guest) {
    return path_below("/proc", guest) || text_equal(guest, "/dev") ||
           path_below("/dev/pts", guest) || text_equal(guest, PRIVATE_HOME);
}

static hutch_status find(struct view *view, struct request *request, hutch_error *err) {
    struct grant *grant = &request->grant;
    grant->origin = GRANT_NAMED;
    grant->host = file_resolve(&view->arena, view->caller_dir, caller_expand(view, request->given),
                               &request->links);
    struct stat info;
    if (!look_stat(&view->arena, grant->host, &info))
        return error_set(err, HUTCH_INVALID, "cannot grant '%s' (%s): %m; %s", request->given,
                         grant->rule,
                         errno == ENOENT ? "create it first, or correct the path"
                                         : "name a path that you can reach");
    grant->type = info.st_mode & S_IFMT;
    if (request->wanted_type && grant->type != request->wanted_type)
        return error_set(err, HUTCH_INVALID, "cannot grant '%s' (%s): it is not a %s",
                         request->given, grant->rule,
                         S_ISDIR(request->wanted_type) ? "directory" : "unix socket");
    if (!request->wanted_type && S_ISSOCK(grant->type))
        return error_set(err, HUTCH_INVALID, "'%s' (%s) is a socket; grant it with --allow-socket",
                         request->given, grant->rule);
    if (view_shares_root(view) && grant->guest && !text_equal(grant->guest, grant->host))
        grant->wasm_name = grant->guest;
    if (!grant->guest || view_shares_root(view))
        grant->guest = grant->host;
    if (is_private(grant->guest) || path_below("/proc", grant->host))
        return error_set(err, HUTCH_INVALID,
                         "cannot grant '%s' (%s): the sandbox has its own; a single device, such "
                         "as /dev/kvm, can be granted",
                         request->given, grant->rule);
    return HUTCH_OK;
}

/* The sandbox's own root stays, with its /proc, /dev and /tmp; the rest of "/" goes into it. */
static void grant_root_entries(struct view *view, struct grant whole) {
    struct arena *arena = &view->arena;
    LOOK_IN(arena, root, "/");
    for (struct dirent *entry; (entry = folder_next(&root));) {
        struct grant part = whole;
        part.host = part.guest = path_join(arena, "/", entry->d_name);
        part.origin = GRANT_DERIVED;
        part.type = DTTOIF(entry->d_type);
        part.writable &= !text_equal(part.host, "/sys");
        if (S_ISLNK(part.type))
            LIST_ADD(
                arena, &view->made,
                (struct made_file){part.host, file_resolve(arena, "/", part.host, NULL), true});
        else if ((S_ISDIR(part.type) || S_ISREG(part.type)) && !is_private(part.host) &&
                 !text_equal(part.host, "/tmp"))
            LIST_ADD(arena, &view->grants, part);
    }
}

/* A guest of an earlier run may have put the link there, to steer this grant at something else. */
static hutch_status check_links(const struct view *view, const struct request *request,
                                hutch_error *err) {
    FOR_EACH (link, request->links) {
        FOR_EACH (tree, view->grants)
            if (tree->writable && tree->origin == GRANT_NAMED && path_below(tree->host, *link) &&
                !path_below(tree->host, request->grant.host))
                return error_set(err, HUTCH_DENIED,
                                 "cannot grant '%s' (%s): the link %s, which guests can change, "
                                 "leads out to %s; if you mean that path, name it",
                                 request->given, request->grant.rule, *link, request->grant.host);
    }
    return HUTCH_OK;
}

/* A path that was named through links is mounted where it really is, and the links are copied. */
static void copy_links(struct view *view, const struct request *request) {
    if (request->grant.guest != request->grant.host)
        return;
    FOR_EACH (link, request->links)
        LIST_ADD(&view->arena, &view->made,
                 (struct made_file){*link, file_resolve(&view->arena, "/", *link, NULL), true});
}

/* The caller's shell may know the current directory by a name with links in it. */
static void copy_links_of_current_dir(struct view *view) {
    const char *named = getenv("PWD");
    struct request request = {0};
    if (named && *named == '/' && !text_equal(named, view->caller_dir) &&
        view_reaches(view, view->caller_dir, false) &&
        text_equal(file_resolve(&view->arena, "/", named, &request.links), view->caller_dir))
        copy_links(view, &request);
}

static hutch_status set_work_dir(struct view *view, const struct request *request,
                                 hutch_error *err) {
    const char *dir = request->grant.host;
    bool relative = *caller_expand(view, request->given) != '/';
    if (relative &&
        (text_equal(dir, "/") || (view->caller_home && path_below(dir, view->caller_home))))
        return error_set(err, HUTCH_DENIED,
                         "the work dir '%s' is %s, which holds all your files; cd to a project, or "
                         "write the absolute path if you mean it",
                         request->given, dir);
    view->work_dir = dir;
    return HUTCH_OK;
}

static void request_all(struct arena *arena, request_list *requests, const text_list *paths,
                        struct request like) {
    FOR_EACH (path, *paths) {
        like.given = *path;
        LIST_ADD(arena, requests, like);
    }
}

static request_list list_requests(struct arena *arena, const hutch_policy *policy) {
    request_list requests = {0};
    if (policy->work_dir)
        LIST_ADD(arena, &requests,
                 (struct request){.given = policy->work_dir,
                                  .grant = {.rule = "work_dir", .writable = true},
                                  .wanted_type = S_IFDIR});
    FOR_EACH (text, policy->map_dirs) {
        struct dir_mapping map;
        if (!policy_parse_mapping(arena, *text, &map))
            LIST_ADD(
                arena, &requests,
                (struct request){
                    .given = map.host,
                    .grant = {.guest = map.guest, .rule = "map_dirs", .writable = map.writable},
                    .wanted_type = S_IFDIR});
    }
    request_all(arena, &requests, &policy->allow_read,
                (struct request){.grant = {.rule = "allow_read"}});
    request_all(arena, &requests, &policy->allow_read_write,
                (struct request){.grant = {.rule = "allow_read_write", .writable = true}});
    request_all(arena, &requests, &policy->allow_sockets,
                (struct request){.grant = {.rule = "allow_sockets"}, .wanted_type = S_IFSOCK});
    return requests;
}

hutch_status grant_policy(struct view *view, const hutch_policy *policy, hutch_error *err) {
    request_list requests = list_requests(&view->arena, policy);
    FOR_EACH (request, requests) {
        TRY(find(view, request, err));
        if (text_equal(request->grant.guest, "/"))
            grant_root_entries(view, request->grant);
        else
            LIST_ADD(&view->arena, &view->grants, request->grant);
    }
    FOR_EACH (request, requests) {
        TRY(check_links(view, request, err));
        copy_links(view, request);
    }
    copy_links_of_current_dir(view);
    return policy->work_dir && requests.count ? set_work_dir(view, requests.at, err) : HUTCH_OK;
}

/* Of two grants for one name, the writable one comes first and makes the other redundant. */
static int by_guest_path(const void *left, const void *right) {
    const struct grant *a = left, *b = right;
    int order = path_compare(a->guest, b->guest);
    return order ? order : b->writable - a->writable;
}

static bool is_under_guard(const struct view *view, const struct grant *outer,
                           const struct grant *inner) {
    FOR_EACH (guard, view->guards)
        if (guard->kind >= GUARD_READ_ONLY && view_guard_binds(guard, outer) &&
            path_below(guard->host, inner->host))
            return true;
    return false;
}

static hutch_status nest(struct view *view, const struct grant *outer, struct grant *inner,
                         hutch_error *err) {
    const char *below = path_below(outer->guest, inner->guest);
    const char *covered = path_join(&view->arena, outer->host, below);
    if (text_equal(covered, inner->host)) {
        bool stands_alone = S_ISCHR(inner->type) || S_ISBLK(inner->type) ||
                            (S_ISSOCK(inner->type) && view->has_deputy);
        inner->redundant =
            !*below ||
            (!stands_alone &&
             (!inner->writable || (outer->writable && !is_under_guard(view, outer, inner))));
        return HUTCH_OK;
    }
    if (!*below)
        return error_set(err, HUTCH_INVALID, "both %s and %s are granted as %s; rename one",
                         outer->host, inner->host, inner->guest);
    struct stat info;
    if (!look_lstat(&view->arena, covered, &info) || (info.st_mode & S_IFMT) != inner->type)
        return error_set(err, HUTCH_INVALID,
                         "cannot show %s as %s: that lies in %s, where Hutch makes no placeholder; "
                         "choose another name, or create %s",
                         inner->host, inner->guest, outer->guest, covered);
    return HUTCH_OK;
}

hutch_status grants_settle(struct view *view, hutch_error *err) {
    if (view->grants.count)
        qsort(view->grants.at, view->grants.count, sizeof *view->grants.at, by_guest_path);
    FOR_EACH (inner, view->grants) {
        const struct grant *outer = NULL;
        for (const struct grant *earlier = view->grants.at; earlier < inner; earlier++)
            if (!earlier->redundant && path_below(earlier->guest, inner->guest))
                outer = earlier;
        if (outer)
            TRY(nest(view, outer, inner, err));
    }
    return HUTCH_OK;
}
