/* The supervisor's handle on a kernel jail. */
#pragma once

#include "jail/enforcer.h"

struct jail {
    int control; /* The socket to init. */
    int process; /* Init's pidfd. */
    int root;    /* The jail's root, as guests see it. */
    int landlock_abi;
    bool has_worker, has_component_worker;
    int far_end;    /* Init's socket, until it is started. */
    int complaints; /* What bwrap has said, or -1. */
    const struct enforcer *enforcer;
    struct jail_means means;
    const char *const *unenforced; /* Static; ends with NULL. */
    pid_t owner;
    pid_t pid; /* Init's, on macOS, where `process` is a pipe. */
};

uint64_t half_of_ram(void);

/* Opening takes two steps, so that the survey runs while the kernel makes namespaces.
 * Call jail_stop whether or not they succeed. */
hutch_status jail_start(struct jail *jail, const struct enforcer *enforcer, const char *program_dir,
                        const struct limits *limits, const struct runner_spec *first_runner,
                        const char *own_root, hutch_error *err);
hutch_status jail_furnish(struct jail *jail, const char *program_dir, const struct view *view,
                          hutch_error *err);
/* For a jail whose first runner enters cells: makes the next call's, and opens its work dir. */
hutch_status jail_open_cell(const struct jail *jail, int *work_dir, hutch_error *err);
/* Says why the jail no longer answers. */
hutch_status jail_explain_end(const struct jail *jail, hutch_error *err);
/* Ends all that is in the jail, and waits for that. */
void jail_stop(struct jail *jail);
