/* An open sandbox. Only `modules`, `network`, `last_call` and `snippets` change after it opens. */
#pragma once

#include <limits.h>

#include "jail/jail.h"
#include "layer/store.h"
#include "sandbox/modules.h"
#include "sandbox/network.h"
#include "sandbox/snippets.h"

struct hutch_sandbox {
    struct jail jail;
    struct view view;
    struct store stage;
    struct limits limits;
    text_list env;        /* The policy's. */
    text_list native_env; /* What Hutch sets for native code, under the policy's. */
    int null_device;      /* The jail's /dev/null. */
    struct modules modules;
    struct network network;
    struct audit_log audit;
    _Atomic uint64_t last_call; /* Its id. */
    struct snippets snippets;
    bool is_for_one_call; /* So nothing is gained by warming up for later ones. */
    char program_dir[PATH_MAX];
};

/* The call that a sandbox is opened for. Only `toolchains` changes what guests see. */
struct first_call {
    text_list toolchains; /* Empty for all the usual ones. */
    enum runner_kind kind;
    bool read_only;
    struct resident_spec resident;
};

/* `first` is NULL for a sandbox that is to serve many calls. */
hutch_status sandbox_open(const hutch_policy *policy, const struct first_call *first,
                          hutch_sandbox **out, hutch_error *err);
/* Like hutch_sandbox_open, with none of the caller's toolchains. */
hutch_status sandbox_open_bare(const hutch_policy *policy, hutch_sandbox **out, hutch_error *err);
/* Fails, with the reason, if its init has ended. */
hutch_status sandbox_check_alive(const hutch_sandbox *sandbox, hutch_error *err);
/* The guests' current directory. */
const char *sandbox_current_dir(const hutch_sandbox *sandbox);
/* Opens a path as a guest would find it. */
int sandbox_open_path(const hutch_sandbox *sandbox, const char *guest_path, int flags);
/* For Hutch's own paths in the jail, such as its devices. */
int sandbox_open_unjudged(const hutch_sandbox *sandbox, const char *path, int flags);
/* The runner that serves a call with these limits, but for its module. */
struct runner_spec sandbox_runner_for(enum runner_kind kind, const struct limits *limits);
