/* A call's processes. macOS has no way to adopt orphans, and a process can leave its group. But
 * none can leave its profile, so they are known by the marker in it. */
#pragma once

#include "macos/kernel.h"

struct marker {
    char text[40];
};

struct marker marker_new(void);
bool tree_holds(const struct marker *marker, pid_t pid);
/* Returns how many processes there are. Adds what they use to `sum`. */
size_t tree_measure(const struct marker *marker, struct usage *sum);
/* Returns how many there were. */
size_t tree_kill(const struct marker *marker);
size_t tree_count_all_processes(void);
