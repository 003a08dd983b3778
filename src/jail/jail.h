/* The supervisor's handle on a kernel jail, made by the `namespaces` enforcer. */
#pragma once

#include "jail/protocol.h"
#include "policy/policy.h"
#include "policy/view.h"

struct jail {
    int control; /* The socket to init. */
    int process; /* Init's pidfd. */
    int root;    /* The jail's root, as guests see it. */
    int landlock_abi;
    bool has_worker, has_component_worker;
    const char *enforcer;
    const char *const *unenforced; /* Static; ends with NULL. */
    pid_t owner;
};

uint64_t half_of_ram(void);

/* Opening takes two steps, so that the survey runs while the kernel makes namespaces.
 * Call jail_stop whether or not they succeed. */
hutch_status jail_start(struct jail *jail, const char *program_dir, const struct limits *limits,
                        const struct runner_spec *first_runner, hutch_error *err);
hutch_status jail_furnish(struct jail *jail, const char *program_dir, const struct view *view,
                          hutch_error *err);
/* Says why the jail no longer answers. */
hutch_status jail_explain_end(const struct jail *jail, hutch_error *err);
/* Ends all that is in the jail, and waits for that. */
void jail_stop(struct jail *jail);
