/* Where one worker of a batch runs things: each in a cell, or else in a sandbox of its own. */
#pragma once

#include "batch/job.h"
#include "sandbox/call.h"

/* The caller's own descriptors are taken to be as many as those of the spare workers. */
enum { FDS_PER_WORKER = 20, SPARE_WORKERS = 4 };

struct lane {
    const hutch_policy *policy;
    uint64_t usual_memory; /* For a job that sets none. */
    hutch_call *channel;   /* Never runs. Cancelling it cancels the lane for good. */
    /* A sandbox with an interpreter that forks into cells, or NULL. */
    hutch_sandbox *warm;
    /* What a sandbox cannot change once it is open. `warm` is opened for `chosen`. */
    struct shape {
        const struct language *language;
        uint64_t memory, processes, file_size;
    } chosen, last;
    bool is_refused; /* No warm sandbox can have the chosen shape. */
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
void lane_close(struct lane *lane);
