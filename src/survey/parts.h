/* The steps of a survey, shared between its files. */
#pragma once

#include "git/config.h"
#include "survey/survey.h"

struct caller {
    const char *name;
    const char *account_home; /* From the user database; NULL if it has no entry. */
    struct git_config git;    /* The system's and the user's. */
};

/* Once the arena has failed, any path may be wrong. */
static inline bool survey_may_write(const struct view *view) {
    return !view->only_judges && !view->arena.failed;
}

/* caller.c */
hutch_status caller_look_up(struct view *view, struct caller *caller, hutch_error *err);
/* Replaces a leading "~" with the caller's home. */
const char *caller_expand(struct view *view, const char *path);
/* An XDG base directory; NULL if there is neither the variable nor a home. */
const char *caller_xdg_dir(struct view *view, const char *variable, const char *below_home);
void caller_make_files(struct view *view, const struct caller *caller);

/* system.c */
void grant_system(struct view *view);
/* Whether a path is among the system's programs and libraries, by its text. */
bool system_holds(const char *path);

/* network.c */
void make_resolver_settings(struct view *view);
void grant_network_files(struct view *view, const hutch_policy *policy);

/* grants.c */
hutch_status grant_policy(struct view *view, const hutch_policy *policy, hutch_error *err);
/* Orders the grants, and finds those that need no mount. Comes after all guards are added. */
hutch_status grants_settle(struct view *view, hutch_error *err);

/* guards.c. `guard.host` may be relative to `from`, which holds no link, and may be missing.
 * Returns where it leads. */
const char *guard_add(struct view *view, const char *from, struct guard guard);
void guard_known_files(struct view *view, const struct caller *caller);
hutch_status guard_own_files(struct view *view, const hutch_policy *policy, const char *program_dir,
                             hutch_error *err);
hutch_status guards_settle(struct view *view, hutch_error *err);

/* toolchain.c */
void grant_toolchains(struct view *view);
/* Takes back those that are hidden. */
void toolchains_settle(struct view *view);

/* packages.c */
void arrange_packages(struct view *view);

/* home.c */
hutch_status home_choose(struct view *view, const char *setting, hutch_error *err);
hutch_status guard_homes(struct view *view, hutch_error *err);
/* Comes after the guards are settled, so that the one on all homes stays whole. */
void grant_home(struct view *view);
/* Makes a kept home, and moves the made files that belong there into it. */
hutch_status home_prepare(struct view *view, hutch_error *err);

/* stage.c */
hutch_status stage_choose(struct view *view, const char *name, hutch_error *err);

/* repository.c */
void grant_repository(struct view *view);
hutch_status guard_repositories(struct view *view, const struct caller *caller, hutch_error *err);

/* hide.c */
hutch_status guard_hidden(struct view *view, const text_list *patterns, hutch_error *err);

/* sockets.c */
void guard_sockets(struct view *view);
