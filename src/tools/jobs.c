#include "tools/jobs.h"

#include <sys/eventfd.h>

#include "base/error.h"
#include "base/thread.h"

void jobs_init(struct jobs *jobs) {
    pthread_mutex_init(&jobs->lock, NULL);
}

struct job *job_new(hutch_sandbox *sandbox) {
    struct job *job = malloc(sizeof *job);
    if (!job)
        return NULL;
    *job = (struct job){.sandbox = sandbox, .ended = -1, .output = spool_new(), .running = true};
    pthread_mutex_init(&job->lock, NULL);
    return job;
}

/* Gives up the thread and the descriptors of a job in the background. */
static void job_settle(struct job *job) {
    if (job->call) {
        hutch_call_cancel(job->call);
        pthread_join(job->thread, NULL);
        hutch_call_free(job->call);
    }
    job->call = NULL;
    drop_fd(&job->ended);
}

void job_free(struct job *job) {
    if (!job)
        return;
    job_settle(job);
    spool_free(&job->output);
    hutch_result_free(job->result);
    pthread_mutex_destroy(&job->lock);
    free(job);
}

void jobs_end(struct jobs *jobs) {
    for (struct job *job = jobs->newest, *older; job; job = older) {
        older = job->older;
        job_free(job);
    }
    pthread_mutex_destroy(&jobs->lock);
}

static bool take_output(void *context, hutch_stream stream, const char *data, size_t size) {
    (void)stream;
    struct job *job = context;
    LOCKED(&job->lock);
    spool_add(&job->output, data, size);
    return true;
}

void job_run(struct job *job, hutch_call *call) {
    hutch_call_set_output(call, take_output, job);
    hutch_call_merge_output(call);
    hutch_result *result = NULL;
    hutch_sandbox_run(job->sandbox, call, &result, &job->error);
    LOCKED(&job->lock);
    job->result = result;
    job->running = false;
}

enum standing { RUNNING, UNREAD, DONE };

static enum standing standing_of(struct job *job) {
    LOCKED(&job->lock);
    if (job->running)
        return RUNNING;
    return job->end_was_seen ? DONE : UNREAD;
}

/* Drops the oldest of the ended jobs, and returns how many are running. The caller has the lock. */
static size_t prune(struct jobs *jobs) {
    static const size_t most[] = {SIZE_MAX, [UNREAD] = 2 * MAX_RUNNING_JOBS,
                                  [DONE] = MAX_ENDED_JOBS};
    size_t counts[COUNT(most)] = {0};
    for (struct job **link = &jobs->newest; *link;) {
        struct job *job = *link;
        enum standing standing = standing_of(job);
        if (standing != RUNNING && !job->users)
            job_settle(job);
        if (++counts[standing] >= most[standing] && !job->users) {
            *link = job->older;
            job_free(job);
        } else {
            link = &job->older;
        }
    }
    return counts[RUNNING];
}

size_t jobs_count_running(struct jobs *jobs) {
    LOCKED(&jobs->lock);
    size_t count = 0;
    for (struct job *job = jobs->newest; job; job = job->older)
        count += standing_of(job) == RUNNING;
    return count;
}

static uint64_t enter(struct jobs *jobs, struct job *job) {
    job->older = jobs->newest;
    jobs->newest = job;
    return job->id = ++jobs->last_id;
}

uint64_t jobs_keep(struct jobs *jobs, struct job *job) {
    LOCKED(&jobs->lock);
    prune(jobs);
    job->end_was_seen = true;
    return enter(jobs, job);
}

static void *run_in_background(void *argument) {
    struct job *job = argument;
    job_run(job, job->call);
    eventfd_write(job->ended, 1);
    return NULL;
}

hutch_status jobs_start(struct jobs *jobs, hutch_sandbox *sandbox, hutch_call *call, uint64_t *id,
                        hutch_error *err) {
    pthread_mutex_lock(&jobs->lock);
    bool has_room = prune(jobs) < MAX_RUNNING_JOBS;
    struct job *job = has_room ? job_new(sandbox) : NULL;
    int error = ENOMEM;
    if (job) {
        job->call = call;
        job->ended = eventfd(0, EFD_CLOEXEC);
        error =
            job->ended >= 0 && thread_start(&job->thread, run_in_background, job, 0) ? 0 : errno;
        if (error)
            job->call = NULL;
        else
            *id = enter(jobs, job);
    }
    pthread_mutex_unlock(&jobs->lock);
    if (!error)
        return HUTCH_OK;
    job_free(job);
    hutch_call_free(call);
    errno = error;
    if (!has_room)
        return error_set(err, HUTCH_LIMIT, "%d jobs are running already; kill one first",
                         MAX_RUNNING_JOBS);
    return error_set(err, HUTCH_SYSTEM, "cannot start a job: %m");
}

struct job *jobs_hold(struct jobs *jobs, uint64_t id) {
    LOCKED(&jobs->lock);
    struct job *job = jobs->newest;
    while (job && job->id != id)
        job = job->older;
    if (job)
        job->users++;
    return job;
}

void jobs_release(struct jobs *jobs, struct job *job) {
    LOCKED(&jobs->lock);
    job->users--;
}
