/* Commands whose output can be asked for later: those in the background, and those that said more
 * than one reply shows. */
#pragma once

#include <pthread.h>

#include "hutch.h"
#include "tools/spool.h"

enum { MAX_RUNNING_JOBS = 64, MAX_ENDED_JOBS = 16 };

struct job {
    struct job *older;
    uint64_t id;
    unsigned users; /* It is not dropped while a tool call holds it. */
    hutch_sandbox *sandbox;
    hutch_call *call; /* Owned, for a job in the background, until it has ended and is not held. */
    pthread_t thread;
    int ended; /* An eventfd that becomes readable, for a job in the background. */

    pthread_mutex_t lock; /* For what follows. */
    struct spool output;
    uint64_t read_to;
    bool running, end_was_seen;
    hutch_result *result; /* Once it has ended; NULL if `error` says why it could not run. */
    hutch_error error;
};

struct jobs {
    pthread_mutex_t lock;
    struct job *newest;
    uint64_t last_id;
};

void jobs_init(struct jobs *jobs);
/* Kills the jobs that run, and frees them all. */
void jobs_end(struct jobs *jobs);
size_t jobs_count_running(struct jobs *jobs);

struct job *job_new(hutch_sandbox *sandbox);
void job_free(struct job *job);
static inline void job_drop(struct job **job) {
    job_free(*job);
}
/* Runs `call` with its output going to the job, and waits for it. */
void job_run(struct job *job, hutch_call *call);
/* Takes `job`, which has ended, and returns its id. */
uint64_t jobs_keep(struct jobs *jobs, struct job *job);
/* Takes `call`, also if this fails, and runs it in the background. */
hutch_status jobs_start(struct jobs *jobs, hutch_sandbox *sandbox, hutch_call *call, uint64_t *id,
                        hutch_error *err);
/* Returns NULL if there is no such job. Otherwise call jobs_release. */
struct job *jobs_hold(struct jobs *jobs, uint64_t id);
void jobs_release(struct jobs *jobs, struct job *job);
