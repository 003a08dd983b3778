/* Finds a cgroup v2 in which the caller may make groups with memory and process limits. */
#pragma once

/* Returns that cgroup's directory, or -1 if there is none. Changes nothing. */
int delegated_cgroup_open(void);
