/* Keeps Hutch's own short bursts of work from queueing behind busy programs. */
#pragma once

#include <sched.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A task with a shorter slice may preempt, though it gets no more CPU time. Zero restores the
 * default. Kernels before 6.12 ignore the slice. Makes system calls and nothing else. */
static inline void scheduler_set_slice(uint64_t nanoseconds) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.runtime = nanoseconds;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

static inline void scheduler_ask_short_slice(void) {
    scheduler_set_slice(100000);
}
