/* A batch's workers, and the queues of jobs and results between them and the caller. */
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/thread.h"
#include "batch/grade.h"
#include "lang/snippet.h"
#include "sandbox/sandbox.h"

enum { JOBS_PER_WORKER = 4 };

/* A job, and later its result. */
struct item {
    hutch_job_result result; /* First, so that the caller's pointer is this struct's. */
    struct item *next;
    struct reader job;
};

struct queue {
    struct item *first, *last;
    size_t count;
};

struct worker {
    hutch_batch *batch;
    struct lane lane;
    pthread_t thread;
    bool is_started;
};

struct hutch_batch {
    hutch_policy *policy;
    const struct language *language;
    struct digest terms;
    pid_t owner;
    atomic_bool cancelled;
    sem_t has_job;        /* Counts `waiting`, and one for each worker once it is cancelled. */
    int ready;            /* An eventfd that counts `done`, and stays readable after a cancel. */
    pthread_mutex_t lock; /* For the next three. */
    struct queue waiting, done;
    size_t pending;
    size_t worker_count;
    struct worker workers[];
};

static void put(hutch_batch *batch, struct queue *queue, struct item *item) {
    LOCKED(&batch->lock);
    item->next = NULL;
    *(queue->count++ ? &queue->last->next : &queue->first) = item;
    queue->last = item;
}

static struct item *take(hutch_batch *batch, struct queue *queue) {
    LOCKED(&batch->lock);
    struct item *item = queue->first;
    if (!item)
        return NULL;
    queue->first = item->next;
    queue->count--;
    batch->pending -= queue == &batch->done;
    return item;
}

static void *work(void *argument) {
    struct worker *worker = argument;
    hutch_batch *batch = worker->batch;
    while (!atomic_load(&batch->cancelled)) {
        struct item *item = sem_wait(&batch->has_job) == 0 ? take(batch, &batch->waiting) : NULL;
        if (!item)
            continue;
        if (!atomic_load(&batch->cancelled))
            grade_job(&worker->lane, batch->language, &batch->terms, item->job, &item->result);
        if (atomic_load(&batch->cancelled)) {
            hutch_job_result_free(&item->result);
        } else {
            put(batch, &batch->done, item);
            eventfd_write(batch->ready, 1);
        }
    }
    lane_close(&worker->lane);
    return NULL;
}

static size_t count_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

static size_t count_workers_with_fds(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    size_t shares = limit.rlim_cur / FDS_PER_WORKER;
    return shares > SPARE_WORKERS ? shares - SPARE_WORKERS : 1;
}

static hutch_status adopt_policy(hutch_batch *batch, const hutch_policy *given, hutch_error *err) {
    if (given->work_dir)
        return error_set(err, HUTCH_INVALID,
                         "a batch takes no --work-dir, since each job has its own; share files "
                         "with --allow-read, or give a job its \"files\"");
    if (given->publish.count)
        return error_set(err, HUTCH_INVALID, "jobs cannot share a port; leave out --publish");
    hutch_policy *policy = batch->policy = policy_copy(given);
    SCOPED(drop_text) char *here = getcwd(NULL, 0);
    if (!policy)
        return error_no_memory(err);
    policy->caller_dir = here ? arena_text(&policy->arena, here) : NULL;
    if (policy->limits.memory == HALF_OF_RAM)
        policy->limits.memory = half_of_ram();
    hutch_sandbox *trial = NULL;
    TRY(sandbox_open_bare(policy, &trial, err));
    hutch_sandbox_close(trial);
    return HUTCH_OK;
}

static hutch_status start_workers(hutch_batch *batch, hutch_error *err) {
    const hutch_policy *policy = batch->policy;
    /* Jobs that all run away at once must not take the machine's memory. */
    uint64_t share = half_of_ram() / batch->worker_count >> 20 << 20;
    uint64_t memory = policy_gives(policy, "max_memory") ? policy->limits.memory : share;
    for (size_t i = 0; i < batch->worker_count; i++) {
        struct worker *worker = &batch->workers[i];
        *worker = (struct worker){batch, {.policy = policy, .usual_memory = memory}};
        TRY(hutch_call_new((const char *const[]){"lane", NULL}, &worker->lane.channel, err));
        worker->is_started = thread_start(&worker->thread, work, worker, 0);
        if (!worker->is_started)
            return error_set(err, HUTCH_SYSTEM, "cannot start a worker: %m; use fewer");
    }
    return HUTCH_OK;
}

hutch_status hutch_batch_open(const hutch_policy *policy, const hutch_batch_options *options,
                              hutch_batch **out, hutch_error *err) {
    hutch_batch_options chosen = options ? *options : (hutch_batch_options){0};
    if (chosen.workers > HUTCH_MAX_WORKERS)
        return error_set(err, HUTCH_LIMIT, "a batch has at most %d workers", HUTCH_MAX_WORKERS);
    const struct language *language;
    TRY(snippet_find_language(chosen.language ? chosen.language : "python", &language, err));
    size_t most = count_workers_with_fds();
    if (chosen.workers > most)
        return error_set(err, HUTCH_LIMIT,
                         "the limit on open files allows only %zu workers; raise it with ulimit -n",
                         most);
    size_t count = chosen.workers ? chosen.workers : count_cores();
    count = count < most ? count : most;
    hutch_batch *batch = calloc(1, sizeof *batch + count * sizeof *batch->workers);
    if (!batch)
        return error_no_memory(err);
    batch->language = language;
    batch->terms = digest_of_terms(policy, chosen.language);
    batch->owner = getpid();
    batch->worker_count = count;
    sem_init(&batch->has_job, 0, 0);
    pthread_mutex_init(&batch->lock, NULL);
    batch->ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
    hutch_status status = batch->ready < 0
                              ? error_set(err, HUTCH_SYSTEM, "cannot start a batch: %m")
                              : adopt_policy(batch, policy, err);
    if (status == HUTCH_OK)
        status = start_workers(batch, err);
    if (status == HUTCH_OK)
        *out = batch;
    else
        hutch_batch_close(batch);
    return status;
}

size_t hutch_batch_room(hutch_batch *batch) {
    LOCKED(&batch->lock);
    return atomic_load(&batch->cancelled) ? 0
                                          : batch->worker_count * JOBS_PER_WORKER - batch->pending;
}

size_t hutch_batch_pending(hutch_batch *batch) {
    LOCKED(&batch->lock);
    return atomic_load(&batch->cancelled) ? batch->done.count : batch->pending;
}

static bool take_room(hutch_batch *batch) {
    LOCKED(&batch->lock);
    bool fits = batch->pending < batch->worker_count * JOBS_PER_WORKER;
    batch->pending += fits;
    return fits;
}

hutch_status hutch_batch_add(hutch_batch *batch, uint64_t number, const char *json, size_t size,
                             hutch_error *err) {
    if (atomic_load(&batch->cancelled) || batch->owner != getpid())
        return error_set(err, HUTCH_INVALID,
                         "the batch was cancelled, or is a parent process's; open another");
    size_t kept = size > HUTCH_MAX_JOB_SIZE ? 0 : size;
    struct item *item = malloc(sizeof *item + kept);
    if (!item)
        return error_no_memory(err);
    if (!take_room(batch)) {
        free(item);
        return error_set(err, HUTCH_LIMIT, "the batch has no room for a job; take a result first");
    }
    *item = (struct item){.result.number = number, .job = {(char *)(item + 1), kept, kept != size}};
    if (kept)
        memcpy(item + 1, json, kept);
    put(batch, &batch->waiting, item);
    sem_post(&batch->has_job);
    return HUTCH_OK;
}

hutch_status hutch_batch_next(hutch_batch *batch, int timeout_ms, hutch_job_result **out,
                              hutch_error *err) {
    *out = NULL;
    if (batch->owner != getpid())
        return error_set(err, HUTCH_INVALID, "the batch is a parent process's; open another");
    eventfd_t one;
    while (eventfd_read(batch->ready, &one) < 0)
        if (!hutch_batch_pending(batch) ||
            poll(&(struct pollfd){batch->ready, POLLIN, 0}, 1, timeout_ms) <= 0)
            return HUTCH_OK;
    struct item *item = take(batch, &batch->done);
    if (item && !item->result.json) {
        free(item);
        return error_no_memory(err);
    }
    *out = item ? &item->result : NULL;
    return HUTCH_OK;
}

int hutch_batch_fd(const hutch_batch *batch) {
    return batch->ready;
}

void hutch_batch_cancel(hutch_batch *batch) {
    int saved = errno;
    if (batch->owner != getpid() || atomic_exchange(&batch->cancelled, true))
        return;
    for (size_t i = 0; i < batch->worker_count; i++) {
        if (batch->workers[i].is_started)
            hutch_call_cancel(batch->workers[i].lane.channel);
        sem_post(&batch->has_job);
    }
    eventfd_write(batch->ready, INT64_MAX);
    errno = saved;
}

void hutch_batch_close(hutch_batch *batch) {
    if (!batch || batch->owner != getpid())
        return;
    hutch_batch_cancel(batch);
    for (size_t i = 0; i < batch->worker_count; i++) {
        if (batch->workers[i].is_started)
            pthread_join(batch->workers[i].thread, NULL);
        hutch_call_free(batch->workers[i].lane.channel);
    }
    for (struct item *item;
         (item = take(batch, &batch->waiting)) || (item = take(batch, &batch->done));)
        hutch_job_result_free(&item->result);
    drop_fd(&batch->ready);
    sem_destroy(&batch->has_job);
    pthread_mutex_destroy(&batch->lock);
    hutch_policy_free(batch->policy);
    free(batch);
}

void hutch_job_result_free(hutch_job_result *result) {
    if (result)
        free((char *)result->json);
    free(result);
}
