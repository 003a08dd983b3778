/* hutch batch */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/file.h"
#include "base/lines.h"
#include "base/scope.h"
#include "base/text.h"
#include "batch/lane.h"
#include "batch/results_file.h"
#include "cli/commands.h"
#include "cli/progress.h"

enum { OUTPUT, WORKERS, LANGUAGE };
enum { EXIT_SOME_NOT_RUN = 1 };

struct session {
    uint64_t skipped; /* Jobs that had a result. */
    const char *jobs_path;
    int jobs;
    struct lines lines;
    struct results_file results;
    struct progress progress;
};

static hutch_batch *_Atomic running;
static volatile sig_atomic_t stopped_by;

static void stop(int number) {
    stopped_by = number;
    if (running)
        hutch_batch_cancel(running);
}

/* A second signal has its usual effect. One that the caller ignores, as nohup does, stays so. */
static void stop_on_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT(numbers); i++) {
        struct sigaction before;
        sigaction(numbers[i], NULL, &before);
        if (before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = stop, .sa_flags = SA_RESETHAND},
                      NULL);
    }
    signal(SIGXFSZ, SIG_IGN);
}

static hutch_status read_more(struct session *session, hutch_error *err) {
    struct lines *lines = &session->lines;
    lines_fill(lines, session->jobs);
    if (lines->failure)
        return error_set(err, HUTCH_INVALID, "cannot read %s: %s", session->jobs_path,
                         strerror(lines->failure));
    if (!lines->number && lines->bytes.length >= 2 &&
        (!memcmp(lines->bytes.data, "\xff\xfe", 2) || !memcmp(lines->bytes.data, "\xfe\xff", 2)))
        return error_set(err, HUTCH_INVALID, "%s is in UTF-16; save it as UTF-8",
                         session->jobs_path);
    if (!lines->number && lines->bytes.length >= 2 && !memcmp(lines->bytes.data, "\x1f\x8b", 2))
        return error_set(err, HUTCH_INVALID,
                         "%s is compressed; pipe it through zcat, and name - in its place",
                         session->jobs_path);
    return HUTCH_OK;
}

static bool next_job(struct session *session, struct reader *job) {
    while (lines_next(&session->lines, job))
        if (job->failed || job_trim(*job).left)
            return true;
    return false;
}

static hutch_status check_all_matched(const struct session *session, uint64_t matched,
                                      uint64_t earlier, hutch_error *err) {
    if (matched == earlier)
        return HUTCH_OK;
    return error_set(err, HUTCH_INVALID,
                     "%s has results of jobs that are not in %s; name another file with -o",
                     session->results.path, session->jobs_path);
}

/* Before any job runs, where the jobs can be read twice. */
static hutch_status count_and_check_jobs(struct session *session, hutch_error *err) {
    off_t start = lseek(session->jobs, 0, SEEK_CUR);
    if (start < 0)
        return HUTCH_OK;
    uint64_t matched = 0;
    while (!session->lines.ended) {
        TRY(read_more(session, err));
        for (struct reader job; next_job(session, &job); session->progress.total++) {
            bool is_done;
            TRY(results_file_has(&session->results, session->lines.number, job, &is_done, err));
            matched += is_done;
        }
    }
    TRY(check_all_matched(session, matched, session->results.count, err));
    lines_free(&session->lines);
    session->lines = lines_new(HUTCH_MAX_JOB_SIZE);
    lseek(session->jobs, start, SEEK_SET);
    return HUTCH_OK;
}

static void tell_of_error(struct session *session, const hutch_job_result *result) {
    SCRATCH_ARENA(arena);
    yyjson_doc *document = yyjson_read_opts((char *)result->json, strlen(result->json),
                                            YYJSON_READ_NUMBER_AS_RAW, NULL, NULL);
    const char *message = yyjson_get_str(yyjson_obj_get(yyjson_doc_get_root(document), "message"));
    progress_erase(&session->progress);
    fprintf(stderr, "hutch: %s:%" PRIu64 ": %s\n", text_printable(&arena, session->jobs_path),
            result->number, message ? message : "");
    yyjson_doc_free(document);
}

static hutch_status save_results(struct session *session, hutch_error *err) {
    for (hutch_job_result *result;;) {
        TRY(hutch_batch_next(running, 0, &result, err));
        if (!result)
            return HUTCH_OK;
        hutch_status status = results_file_add(&session->results, result->json, err);
        session->progress.done++;
        session->progress.passed += result->passed;
        session->progress.not_run += result->status == HUTCH_ERROR;
        if (result->status == HUTCH_ERROR)
            tell_of_error(session, result);
        hutch_job_result_free(result);
        TRY(status);
    }
}

static hutch_status add_jobs(struct session *session, hutch_error *err) {
    for (struct reader job; hutch_batch_room(running) && next_job(session, &job);) {
        bool is_done;
        TRY(results_file_has(&session->results, session->lines.number, job, &is_done, err));
        session->skipped += is_done;
        size_t size = job.failed ? HUTCH_MAX_JOB_SIZE + 1 : job.left;
        hutch_status status =
            is_done ? HUTCH_OK : hutch_batch_add(running, session->lines.number, job.at, size, err);
        TRY(stopped_by ? HUTCH_OK : status);
    }
    return HUTCH_OK;
}

static hutch_status run_jobs(struct session *session, hutch_error *err) {
    while (!stopped_by) {
        TRY(add_jobs(session, err));
        if (session->lines.ended && !hutch_batch_pending(running))
            break;
        bool wants_lines = !session->lines.ended && hutch_batch_room(running);
        struct pollfd events[] = {{wants_lines ? session->jobs : -1, POLLIN, 0},
                                  {hutch_batch_fd(running), POLLIN, 0}};
        progress_draw(&session->progress);
        poll(events, COUNT(events), session->progress.is_shown ? PROGRESS_PERIOD_MS : -1);
        TRY(save_results(session, err));
        if (events[0].revents)
            TRY(read_more(session, err));
    }
    TRY(save_results(session, err));
    /* Jobs from a pipe could not be checked ahead. */
    return stopped_by
               ? HUTCH_OK
               : check_all_matched(session, session->skipped, session->progress.earlier, err);
}

/* One holds the other jobs and what is expected of them, and the other their output. */
static hutch_status hide_if_file(hutch_policy *policy, int fd, hutch_error *err) {
    SCRATCH_ARENA(arena);
    struct stat info;
    bool is_confined = !policy->enforcer || !text_equal(policy->enforcer, "subprocess");
    if (!is_confined || fstat(fd, &info) < 0 || !S_ISREG(info.st_mode) || !info.st_nlink)
        return HUTCH_OK;
    const char *path = file_read_link(&arena, arena_format(&arena, "/proc/self/fd/%d", fd));
    return path ? hutch_policy_set(policy, "hide", path, err) : HUTCH_OK;
}

static hutch_status read_options(const struct options *options, hutch_batch_options *chosen,
                                 hutch_error *err) {
    if (!options->operands[0] || options->operands[1])
        return error_set(err, HUTCH_INVALID, "write 'hutch batch JOBS.jsonl -o RESULTS.jsonl'");
    const char *workers = options->own[WORKERS];
    char *end = NULL;
    *chosen =
        (hutch_batch_options){workers ? strtoul(workers, &end, 10) : 0, options->own[LANGUAGE]};
    if (workers && (*end || !chosen->workers))
        return error_set(err, HUTCH_INVALID, "--workers takes a number, from 1 to %d",
                         HUTCH_MAX_WORKERS);
    return HUTCH_OK;
}

/* Guests inherit the limit, so it is raised no further than the workers need. */
static void make_room_for(size_t workers) {
    rlim_t count = workers ? workers : (rlim_t)sysconf(_SC_NPROCESSORS_ONLN);
    rlim_t needed = (count + SPARE_WORKERS) * FDS_PER_WORKER;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < needed) {
        limit.rlim_cur = needed < limit.rlim_max ? needed : limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static hutch_status run_batch(const struct options *options, struct session *session,
                              hutch_error *err) {
    hutch_batch_options chosen;
    TRY(read_options(options, &chosen, err));
    const char *path = session->jobs_path = options->operands[0], *output = options->own[OUTPUT];
    session->jobs = text_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (session->jobs < 0)
        return error_set(err, HUTCH_INVALID,
                         "cannot read %s: %m; name a file of jobs, or - for stdin", path);
    if (output && !text_equal(output, "-"))
        TRY(results_file_open(&session->results, output,
                              digest_of_terms(options->policy, chosen.language), err));
    else
        session->results = (struct results_file){"the results", dup(STDOUT_FILENO)};
    TRY(count_and_check_jobs(session, err));
    TRY(results_file_tidy(&session->results, err));
    TRY(hide_if_file(options->policy, session->jobs, err));
    TRY(hide_if_file(options->policy, session->results.fd, err));

    struct progress *progress = &session->progress;
    progress->done = progress->earlier = session->results.count;
    progress->passed = session->results.passed;
    progress->is_shown =
        isatty(STDERR_FILENO) && !isatty(session->results.fd) && !isatty(session->jobs);
    make_room_for(chosen.workers);
    hutch_batch *opened;
    TRY(hutch_batch_open(options->policy, &chosen, &opened, err));
    running = opened;
    stop_on_signals();
    hutch_status status = run_jobs(session, err);
    running = NULL;
    hutch_batch_close(opened);
    progress_erase(progress);
    return status;
}

static int batch(const struct options *options) {
    struct session session = {.jobs = -1,
                              .lines = lines_new(HUTCH_MAX_JOB_SIZE),
                              .results.fd = -1,
                              .progress.began = clock_now()};
    hutch_error error;
    hutch_status status = run_batch(options, &session, &error);
    drop_fd(&session.jobs);
    lines_free(&session.lines);
    results_file_close(&session.results);
    if (status != HUTCH_OK)
        return print_error(&error, false);
    progress_sum_up(&session.progress);
    if (!stopped_by)
        return session.progress.not_run ? EXIT_SOME_NOT_RUN : 0;
    fprintf(stderr, "hutch: interrupted%s\n",
            options->own[OUTPUT] ? "; the same command goes on from here" : "");
    raise(stopped_by);
    return 128 + stopped_by;
}

const struct command batch_command = {
    "batch",
    "[POLICY] [--workers N] [--lang LANG] JOBS.jsonl [-o RESULTS.jsonl]",
    "Runs many snippets on all cores, each apart from the others, and grades them.",
    {{"output", true, .short_form = "-o"}, {"workers", true, .short_form = "-j"}, {"lang", true}},
    batch,
    .mixes_flags = true};
