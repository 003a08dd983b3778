#include "survey/survey.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/look.h"
#include "survey/parts.h"

static hutch_status take_steps(const hutch_policy *policy, const char *program_dir,
                               struct view *view, hutch_error *err) {
    struct caller caller = {0};
    view_place_own_paths(view);
    TRY(caller_look_up(view, &caller, err));
    if (policy->caller_dir)
        view->caller_dir = arena_text(&view->arena, policy->caller_dir);
    grant_system(view);
    TRY(grant_policy(view, policy, err));
    TRY(stage_choose(view, policy->stage, err));
    grant_repository(view);
    TRY(home_choose(view, policy->home, err));
    grant_toolchains(view);

    if (view->may_reach_network)
        grant_network_files(view, policy);
    guard_known_files(view, &caller);
    TRY(guard_own_files(view, policy, program_dir, err));
    TRY(guard_homes(view, err));
    TRY(guard_repositories(view, &caller, err));
    TRY(guard_hidden(view, &policy->hide, err));
    if (view->masks_sockets)
        guard_sockets(view);
    toolchains_settle(view);
    TRY(guards_settle(view, err));
    grant_home(view);
    TRY(grants_settle(view, err));

    caller_make_files(view, &caller);
    make_resolver_settings(view);
    arrange_packages(view);
    return home_prepare(view, err);
}

hutch_status survey(const hutch_policy *policy, const char *program_dir, struct view *view,
                    hutch_error *err) {
    hutch_status status = take_steps(policy, program_dir, view, err);
    return policy->arena.failed || view->arena.failed ? look_explain(&view->arena, err) : status;
}

struct verdict survey_judge(const struct view *view, struct arena *arena, const char *host_path,
                            bool write) {
    struct stat info;
    mode_t type = look_stat(arena, host_path, &info) ? info.st_mode & S_IFMT : 0;
    return view_judge(view, arena, host_path, type, write);
}
