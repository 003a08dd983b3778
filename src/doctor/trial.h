/* Real runs that show whether an enforcer or a feature works on this machine. */
#pragma once

#include "base/arena.h"
#include "hutch.h"
#include "jail/protocol.h"

/* What guests are tried against: a folder, and a listener on the loopback. */
struct ground {
    struct arena arena;
    const char *folder;
    int listener, port;
};

struct trial {
    const char *const *unenforced;
    struct jail_means means;
};

hutch_status ground_prepare(struct ground *ground, hutch_error *err);
void ground_clear(struct ground *ground);

/* Each of these says why it failed. */
hutch_status trial_of_enforcer(struct ground *ground, const char *enforcer, struct trial *out,
                               hutch_error *err);
hutch_status trial_of_wasm(struct ground *ground, hutch_error *err);
hutch_status trial_of_network(struct ground *ground, hutch_error *err);
hutch_status trial_of_stage(struct ground *ground, hutch_error *err);
