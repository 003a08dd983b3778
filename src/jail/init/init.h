/* hutch-init: process 1 of a jail. It builds the jail, starts a runner for each call, and holds
 * the calls to their limits. It runs no guest code. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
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
    int attic;   /* A folder that no guest can change. Under namespaces, /proc's mount covers it. */
    int divider; /* The Landlock ruleset that keeps calls apart. */
    int cgroup;  /* The runners' cgroup, or -1. */
    int worker, component_worker; /* The programs hutch-wasm and hutch-component, or -1. */
    pid_t pid;
    int landlock_abi;
    bool has_pid_limit;
    bool can_signal_all; /* kill(-1) reaches the guests, and nobody else. */
    bool hides_files;    /* Under the deputy. */
    /* The caller's, which guests get back. */
    mode_t umask;
    struct rlimit open_files;
};

extern struct init init;

static inline bool init_has_own_root(void) {
    return jail_has_own_root(init.limits.kind);
}

static inline bool init_has_deputy(void) {
    return jail_has_deputy(init.limits.kind);
}

/* The name of one of init's descriptors, below `init.proc`. */
static inline struct fd_link {
    char text[32];
} own_fd_link(int fd) {
    struct fd_link link;
    snprintf(link.text, sizeof link.text, "self/fd/%d", fd);
    return link;
}

/* Tells the supervisor why, and ends the jail. */
__attribute__((format(printf, 2, 3))) _Noreturn void init_fail(hutch_status kind,
                                                               const char *format, ...);
/* Fails with errno and `what`, which completes "cannot ...", if `result` is negative. */
int must(long result, const char *what);
/* The same, but only if something has run out. Other failures are the caller's to weigh. */
int must_not_run_out(long result, const char *what);
/* Fails if the arena has. */
void must_be_whole(const struct arena *arena);
/* Grows or makes an array, and fails if it cannot. */
void *must_resize(void *items, size_t count, size_t item_size);
/* Runs `job` on the builder thread, which Landlock does not bind, and waits for it. */
void run_unconfined(void (*job)(void));
