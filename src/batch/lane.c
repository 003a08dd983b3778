#include "batch/lane.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "lang/snippet.h"
#include "lang/steps.h"
#include "sandbox/result.h"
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

/* It borrows the lane's channel, and so is cancelled with that. */
static hutch_call call_within(const struct lane *lane, const struct limits *limits) {
    return (hutch_call){
        .overlay = {.limits = *limits, .given = UINT64_MAX},
        .plumbing.input_fd = -1,
        .module.ceiling = limits_none(),
        .near_end = lane->channel->near_end,
        .far_end = lane->channel->far_end,
        .cancelled = atomic_load(&lane->channel->cancelled),
    };
}

void lane_close(struct lane *lane) {
    hutch_sandbox_close(lane->warm);
    lane->warm = NULL;
}

/* HUTCH_UNSUPPORTED means that nothing ran, and that a sandbox of its own may do. */
static hutch_status run_in_cell(struct lane *lane, const struct job *job, hutch_call *call,
                                hutch_result **out, hutch_error *err) {
    SCOPED(drop_fd) int work_dir = -1;
    if (jail_open_cell(&lane->warm->jail, &work_dir, err) != HUTCH_OK) {
        lane_close(lane);
        return HUTCH_UNSUPPORTED;
    }
    TRY(add_files(work_dir, job, err));
    drop_fd(&work_dir);
    /* The name of a job's file must not tell how many came before it. */
    lane->warm->snippets.count = 0;
    TRY(hutch_sandbox_run(lane->warm, call, out, err));
    if (((struct result *)*out)->exchange.report.is_spent)
        lane_close(lane);
    return HUTCH_OK;
}

/* A cell covers these folders with its own, and could not guard a writable grant or reach a gate.
 */
static bool can_have_cells(const hutch_sandbox *sandbox) {
    static const char *const covered[] = {"/dev", PRIVATE_TMP, PRIVATE_HOME, PRIVATE_WORK_DIR};
    bool can = sandbox->jail.enforcer->kind == JAIL_NAMESPACES && !sandbox->view.may_reach_network;
    FOR_EACH (grant, sandbox->view.grants) {
        can &= !grant->writable && !S_ISSOCK(grant->type);
        for (size_t i = 0; i < COUNT(covered); i++)
            can &= !path_below(covered[i], grant->guest);
    }
    return can;
}

/* An empty job shows that cells work here, and spares the first real one the interpreter's start.
 */
static void warm_up(struct lane *lane) {
    const struct shape *shape = &lane->chosen;
    hutch_policy policy = *lane->policy;
    policy.limits.memory = shape->memory;
    policy.limits.processes = shape->processes;
    policy.limits.file_size = shape->file_size;
    policy.limits.timeout = policy.limits.cpu_time = policy.limits.output = UNLIMITED;
    SCOPED(drop_call) hutch_call call = call_within(lane, &policy.limits);
    call.overlay.limits.timeout = USUAL_TIMEOUT;
    call.overlay.limits.output = 0;
    call.step.resident = steps_cell_server(shape->language);
    hutch_result *result = NULL;
    lane->is_refused = snippet_attach(&call, &(hutch_snippet){shape->language->name, ""}, NULL) ||
                       hutch_sandbox_open_for(&policy, &call, &lane->warm, NULL) ||
                       !can_have_cells(lane->warm) ||
                       run_in_cell(lane, &(struct job){0}, &call, &result, NULL) ||
                       result->exit_code || !lane->warm;
    hutch_result_free(result);
    if (lane->is_refused)
        lane_close(lane);
}

/* Warming up costs more than a job, so it takes two in a row to change the shape. */
static bool get_warm(struct lane *lane, const struct language *language,
                     const struct limits *limits) {
    if (!language->cell_server[0] || !limits->spawn)
        return false;
    struct shape wanted = {language, limits->memory, limits->processes, limits->file_size};
    bool is_repeated = !lane->last.language || !memcmp(&wanted, &lane->last, sizeof wanted);
    lane->last = wanted;
    if (memcmp(&wanted, &lane->chosen, sizeof wanted) != 0) {
        if (!is_repeated)
            return false;
        lane_close(lane);
        lane->chosen = wanted;
        lane->is_refused = false;
    }
    if (!lane->warm && !lane->is_refused)
        warm_up(lane);
    return lane->warm != NULL;
}

hutch_status lane_run(struct lane *lane, const struct trial *trial, hutch_result **out,
                      hutch_error *err) {
    const struct job *job = trial->job;
    hutch_policy policy = *lane->policy;
    TRY(choose_limits(lane, trial, &policy.limits, err));
    bool is_warm = get_warm(lane, job->language, &policy.limits);
    SCOPED(drop_call) hutch_call call = call_within(lane, &policy.limits);
    call.overlay.env = job->settings.env;
    call.build = trial->build;
    hutch_call_set_stdin(&call, trial->input.at, trial->input.left);
    TRY(snippet_attach(&call, trial->snippet, err));
    if (is_warm) {
        call.step.resident = steps_cell_server(job->language);
        hutch_status status = run_in_cell(lane, job, &call, out, err);
        if (status == HUTCH_SYSTEM)
            lane_close(lane);
        if (status != HUTCH_UNSUPPORTED)
            return status;
        call.step.resident = (struct resident_spec){0};
    }
    return run_alone(&policy, job, &call, out, err);
}
