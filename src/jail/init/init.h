/* hutch-init: process 1 of a jail. It builds the jail, starts a runner for each call, and holds
 * the calls to their limits. It runs no guest code. */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "hutch.h"
#include "jail/plan.h"
#include "jail/protocol.h"

enum { HIGHEST_PID_MAX = 4 << 20 };

struct init {
    struct jail_limits limits;
    struct plan plan;
    struct arena arena;
    int supervisor; /* Its pidfd. */
    int signals;    /* A signalfd. */
    int root, proc;
    int attic;   /* A folder that no path leads to: the one under the mount of /proc. */
    int divider; /* The Landlock ruleset that keeps calls apart. */
    int cgroup;  /* The runners' cgroup, or -1. */
    int worker, component_worker; /* The programs hutch-wasm and hutch-component, or -1. */
    bool has_pid_limit;
    /* The caller's, which guests get back. */
    mode_t umask;
    struct rlimit open_files;
};

extern struct init init;

/* Tells the supervisor why, and ends the jail. */
__attribute__((format(printf, 2, 3))) _Noreturn void init_fail(hutch_status kind,
                                                               const char *format, ...);
/* Fails with errno and `what`, which completes "cannot ...", if `result` is negative. */
int must(long result, const char *what);
/* Grows or makes an array, and fails if it cannot. */
void *must_resize(void *items, size_t count, size_t item_size);
/* Runs `job` on the builder thread, which Landlock does not bind, and waits for it. */
void run_unconfined(void (*job)(void));
