#include "batch/lane.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "lang/snippet.h"
#include "sandbox/sandbox.h"

static void drop_call(hutch_call *call) {
    arena_free(&call->overlay.arena);
}

static void drop_sandbox(hutch_sandbox **sandbox) {
    hutch_sandbox_close(*sandbox);
}

/* A job's own limits are meant for its program, so its compiler has the batch's. */
static hutch_status choose_limits(const struct lane *lane, const struct trial *trial,
                                  struct limits *limits, hutch_error *err) {
    const hutch_policy *policy = lane->policy, *own = &trial->job->settings;
    *limits = policy->limits;
    TRY(policy_narrow(limits, own, err));
    bool compiles = trial->build && !trial->build->is_done;
    if (compiles)
        *limits = policy->limits;
    if (compiles || !policy_gives(own, "max_memory"))
        limits->memory = lane->usual_memory;
    if (!policy_gives(policy, "timeout") && (compiles || !policy_gives(own, "timeout")))
        limits->timeout = USUAL_TIMEOUT;
    if (limits->output < trial->least_capture)
        limits->output = trial->least_capture;
    return HUTCH_OK;
}

static hutch_status add_files(int work_dir, const struct job *job, hutch_error *err) {
    FOR_EACH (file, job->files) {
        SCRATCH_ARENA(arena);
        SCOPED(drop_fd) int folder = file_make_folder(&arena, work_dir, path_parent(&arena, file->path));
        SCOPED(drop_fd) int fd = folder < 0 ? -1
                                  : file_open(folder, path_name(file->path),
                                              O_WRONLY | O_CREAT | O_EXCL, RESOLVE_BENEATH);
        if (fd < 0 || !file_size_is_allowed(file->content.left) ||
            !file_write_all(fd, file->content.at, file->content.left))
            return error_set(err, HUTCH_INVALID, "cannot make the job's file '%.200s': %m; %s",
                             file->path + 1,
                             errno == ENOSPC ? "raise max_memory" : "give it another name");
    }
    return HUTCH_OK;
}

static hutch_status run_alone(const hutch_policy *policy, const struct job *job, hutch_call *call,
                              hutch_result **out, hutch_error *err) {
    SCOPED(drop_sandbox) hutch_sandbox *sandbox = NULL;
    TRY(hutch_sandbox_open_for(policy, call, &sandbox, err));
    SCOPED(drop_fd) int work_dir = sandbox_open_path(sandbox, sandbox_current_dir(sandbox), O_PATH);
    TRY(add_files(work_dir, job, err));
    return hutch_sandbox_run(sandbox, call, out, err);
}

hutch_status lane_run(struct lane *lane, const struct trial *trial, hutch_result **out,
                      hutch_error *err) {
    hutch_policy policy = *lane->policy;
    TRY(choose_limits(lane, trial, &policy.limits, err));
    SCOPED(drop_call) hutch_call call = {
        .overlay = {.env = trial->job->settings.env, .limits = policy.limits, .given = UINT64_MAX},
        .plumbing = {.input = trial->input.at, .input_size = trial->input.left, .input_fd = -1},
        .module.ceiling = limits_none(),
        .build = trial->build,
        .near_end = lane->channel->near_end,
        .far_end = lane->channel->far_end,
        .cancelled = atomic_load(&lane->channel->cancelled),
    };
    TRY(snippet_attach(&call, trial->snippet, err));
    return run_alone(&policy, trial->job, &call, out, err);
}
