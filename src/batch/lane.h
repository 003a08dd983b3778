/* Where one worker of a batch runs things: each in a sandbox that nothing else has touched. */
#pragma once

#include "batch/job.h"
#include "sandbox/call.h"

struct lane {
    const hutch_policy *policy;
    uint64_t usual_memory; /* For a job that sets none. */
    hutch_call *channel;   /* Never runs. Cancelling it cancels the lane for good. */
};

/* One step of a job: its compiling, its only run, or one of its cases. */
struct trial {
    const struct job *job;
    const hutch_snippet *snippet;
    struct build *build; /* NULL if the language is not compiled. */
    struct reader input;
    uint64_t least_capture; /* Raises max_output. */
};

hutch_status lane_run(struct lane *lane, const struct trial *trial, hutch_result **out,
                      hutch_error *err);
