#include "jail/init/grace.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "jail/init/census.h"

#define USUAL_GRACE (100 * MILLISECOND)
#define EXTENSION (20 * MILLISECOND)
#define LONGEST_GRACE (2 * SECOND)

struct grace grace_begin(void) {
    uint64_t now = clock_now();
    return (struct grace){.began = now, .deadline = now + USUAL_GRACE};
}

/* Adds up the CPU time of the runner's tree. Returns whether any of it has work to do. */
static bool is_tree_at_work(uint64_t *cpu_time) {
    struct census census = {0};
    census_take(&census, true);
    pid_t runner = getpid();
    bool at_work = false;
    for (size_t i = 0; i < census.count; i++) {
        const struct process *process = &census.at[i];
        if (process->top != runner)
            continue;
        *cpu_time += process->own_time + process->reaped_time;
        at_work |= process->at_work && process->pid != runner;
    }
    free(census.at);
    return at_work;
}

/* On a busy machine the usual time can pass before a process has had its turn, so those that still
 * have work to do get as much again in CPU time. */
uint64_t grace_left(struct grace *grace) {
    uint64_t now = clock_now(), cpu_time = 0;
    if (now < grace->deadline)
        return grace->deadline - now;
    if (now - grace->began >= LONGEST_GRACE || !is_tree_at_work(&cpu_time))
        return 0;
    if (!grace->is_extended)
        grace->cpu_limit = cpu_time + USUAL_GRACE;
    grace->is_extended = true;
    grace->deadline = clock_now() + EXTENSION;
    return cpu_time < grace->cpu_limit ? EXTENSION : 0;
}
