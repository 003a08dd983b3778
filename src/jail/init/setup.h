/* The ways to set a jail up. Each reads the plan, tells the supervisor when it is ready, and may
 * start the first runner. */
#pragma once

/* setup_namespaces.c. `cgroup_parent` may be -1. */
void setup_namespaces(int cgroup_parent);
void setup_run_on_builder(void (*job)(void));
/* setup_deputy.c, also for a jail that confines nothing. */
void setup_without_mounts(int cgroup_parent);
/* For when every guest is dead. */
void setup_remove_own_root(void);

/* main.c. Returns the Landlock ruleset that came with it. */
int setup_receive_plan(void);
void setup_take_over_signals(void);
void setup_announce(void);
