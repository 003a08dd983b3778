#include "macos/init/tree.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/scope.h"

#define MARKER_START "hutch.marker."
/* For a process that is stuck in the kernel. It will not run again. */
#define LONGEST_KILL (5 * SECOND)

static pid_t processes[100000]; /* No id is higher. */

struct marker marker_new(void) {
    struct marker marker;
    uint64_t chance;
    getrandom(&chance, sizeof chance, 0);
    snprintf(marker.text, sizeof marker.text, MARKER_START "%016" PRIx64, chance);
    return marker;
}

/* The first question rules out those that are allowed every name. In this order, a process that
 * ends in between is ruled out too. */
bool tree_holds(const struct marker *marker, pid_t pid) {
    return pid > 1 && !kernel_allows_service(pid, MARKER_START "none") &&
           kernel_allows_service(pid, marker->text);
}

size_t tree_count_all_processes(void) {
    return kernel_list_processes(processes, COUNT(processes));
}

size_t tree_measure(const struct marker *marker, struct usage *sum) {
    size_t found = 0;
    struct usage one;
    for (size_t i = 0, count = tree_count_all_processes(); i < count; i++) {
        if (!tree_holds(marker, processes[i]) || !kernel_measure(processes[i], &one))
            continue;
        found++;
        *sum = (struct usage){sum->memory + one.memory, sum->threads + one.threads,
                              sum->cpu_time + one.cpu_time};
    }
    return found;
}

static size_t kill_once(const struct marker *marker) {
    size_t found = 0;
    for (size_t i = 0, count = tree_count_all_processes(); i < count; i++)
        found += tree_holds(marker, processes[i]) && kill(processes[i], SIGKILL) == 0;
    return found;
}

size_t tree_kill(const struct marker *marker) {
    uint64_t deadline = clock_now() + LONGEST_KILL;
    size_t first = kill_once(marker);
    for (size_t left = first; left && clock_now() < deadline; left = kill_once(marker))
        usleep(1000);
    return first;
}
