/* How long a runner waits for the processes that a call's program leaves behind. The far end of
 * `cmd > >(tee log)` is still writing when the shell exits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct grace {
    uint64_t began, deadline;
    bool is_extended;
    uint64_t cpu_limit; /* Set once it is extended. */
};

struct grace grace_begin(void);
/* How long to wait before asking again. Zero means that the grace is over. */
uint64_t grace_left(struct grace *grace);
