/* Runs one call, from its arguments to its result. */
#include "base/clock.h"
#include "base/error.h"
#include "base/look.h"
#include "base/platform.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/units.h"
#include "sandbox/environment.h"
#include "sandbox/explain.h"
#include "sandbox/preopens.h"
#include "sandbox/program.h"
#include "sandbox/record.h"
#include "sandbox/sandbox.h"

struct run {
    hutch_sandbox *sandbox;
    hutch_call *call;
    struct limits limits;
    uint64_t started, id;
    struct request request;
    struct result *result;
};

static text_list environment_of(const struct run *run, bool native) {
    struct arena *arena = &run->result->arena;
    text_list env = {0};
    const char *terminal =
        native && run->call->plumbing.terminal ? run->call->plumbing.terminal_type : NULL;
    if (terminal)
        LIST_ADD(arena, &env, arena_format(arena, "TERM=%s", terminal));
    if (native)
        environment_merge(arena, &env, &run->sandbox->native_env);
    environment_merge(arena, &env, &run->sandbox->env);
    environment_merge(arena, &env, &run->call->overlay.env);
    return env;
}

static hutch_status exchange(struct run *run, int module, hutch_error *err) {
    if (run->result->arena.failed)
        return look_explain(&run->result->arena, err);
    uint64_t deadline = clock_after(run->started, run->limits.timeout);
    run->request.header.timeout = deadline == NEVER ? NEVER : clock_left(clock_now(), deadline);
    return exchange_run(&run->result->exchange, run->sandbox, run->call, &run->call->plumbing,
                        &run->request, module, err);
}

static void conclude(const struct run *run) {
    result_take_report(run->result, &run->result->exchange, &run->limits, run->call->argv.at[0]);
    network_explain(run->sandbox, run->id, run->result);
    explain_notes(run->sandbox, &run->request, &run->limits, run->result);
}

/* Leaves room for the worker itself, so that memory.grow fails before the sandbox is over. */
static uint64_t linear_memory_limit(const struct limits *limits, bool is_component) {
    uint64_t worker = (is_component ? 8 : 2) * MEBIBYTE + limits->memory / 256;
    if (limits->memory == UNLIMITED)
        return UNLIMITED;
    return limits->memory > worker ? limits->memory - worker : 0;
}

static void hand_over_files(struct run *run) {
    struct result *result = run->result;
    struct call_header *header = &run->request.header;
    const struct module_call *own = &run->call->module;
    header->runner.read_only = own->files != FILES_WRITE;
    header->runner.built_in = own->built_in_cache != NULL;
    header->runner.pooled = header->runner.built_in && !run->sandbox->is_for_one_call;
    if (header->runner.built_in) {
        LIST_ADD(&result->arena, &run->request.preopens, "/");
        LIST_ADD(&result->arena, &run->request.preopens, "/");
        const char *start =
            run->call->script_dir ? run->call->script_dir : sandbox_current_dir(run->sandbox);
        const char *variable = arena_format(&result->arena, "PWD=%s", start);
        environment_merge(&result->arena, &run->request.env, &(text_list){&variable, 1, 1});
    } else if (own->files != FILES_NONE) {
        run->request.preopens = preopens_list(run->sandbox, result);
    }
}

static bool lacks_worker(const struct run *run, enum runner_kind kind) {
    const struct jail *jail = &run->sandbox->jail;
    if (kind == RUNNER_WASM ? jail->has_worker : jail->has_component_worker)
        return false;
    result_end(run->result, HUTCH_ERROR, EXIT_CANNOT_RUN, "cannot run %s: this Hutch has no %s; %s",
               run->call->argv.at[0], kind == RUNNER_WASM ? "hutch-wasm" : "hutch-component",
               IS_FOR_MACOS && kind != RUNNER_WASM ? "components need Linux"
                                                   : "build it without WASM=0");
    return true;
}

/* Only a user's Wasm has its directories named by its host, and not by mounts. */
static hutch_status check_mappings(const hutch_sandbox *sandbox, hutch_error *err) {
    FOR_EACH (grant, sandbox->view.grants)
        if (grant->wasm_name)
            return error_set(err, HUTCH_UNSUPPORTED,
                             "the %s enforcer cannot keep map_dirs (--map-dir) for native programs "
                             "and built-in tools; grant %s under its own name",
                             sandbox->jail.enforcer->name, grant->host);
    return HUTCH_OK;
}

static hutch_status run_wasm(struct run *run, const struct program *program, hutch_error *err) {
    if (run->call->module.built_in_cache)
        TRY(check_mappings(run->sandbox, err));
    struct result *result = run->result;
    result->shown.isolation.wasm = true;
    if (lacks_worker(run, RUNNER_WASM))
        return HUTCH_OK;
    struct call_header *header = &run->request.header;
    header->runner = sandbox_runner_for(RUNNER_WASM, &run->limits);
    header->fuel = run->limits.fuel;
    run->request.env = environment_of(run, run->call->module.built_in_cache != NULL);
    hand_over_files(run);

    /* A cache that machines share may hold code for another processor. */
    const struct call_report *report = &result->exchange.report;
    for (int attempt = 0; attempt == 0 || (attempt == 1 && report->failure == FAILED_ARTIFACT);
         attempt++) {
        struct module module;
        TRY(modules_get(run->sandbox, run->call, &run->limits, program, attempt > 0, &module,
                        result, err));
        SCOPED(drop_fd) int code = module.code;
        result->failed_to_compile = code < 0;
        if (code < 0)
            return HUTCH_OK;
        if (module.is_component && lacks_worker(run, RUNNER_COMPONENT))
            return HUTCH_OK;
        header->runner.kind = module.is_component ? RUNNER_COMPONENT : RUNNER_WASM;
        header->memory = linear_memory_limit(&run->limits, module.is_component);
        memcpy(header->runner.module, module.key.bytes, sizeof header->runner.module);
        TRY(exchange(run, code, err));
    }
    conclude(run);
    if (header->runner.metered)
        result->shown.fuel = (int64_t)(report->fuel < header->fuel ? report->fuel : header->fuel);
    return HUTCH_OK;
}

static hutch_status run_native(struct run *run, const struct program *program, hutch_error *err) {
    TRY(check_mappings(run->sandbox, err));
    run->request.program = program->path;
    run->request.header.runner.resident = run->call->step.resident;
    run->request.errand = run->call->step.errand;
    TRY(exchange(run, -1, err));
    conclude(run);
    return HUTCH_OK;
}

static hutch_status run_call(struct run *run, hutch_error *err) {
    const hutch_call *call = run->call;
    TRY(policy_narrow(&run->limits, &call->overlay, err));
    TRY(record_call(run->sandbox, run->id, call, err));
    limits_lower(&run->limits, &call->module.ceiling);
    run->limits.spawn |= call->step.may_spawn;
    run->result->exchange =
        exchange_new(call->max_capture ? call->max_capture : run->limits.output);
    run->request = (struct request){
        .header = {.runner = sandbox_runner_for(RUNNER_NATIVE, &run->limits),
                   .id = run->id,
                   .cpu_time = run->limits.cpu_time,
                   .terminal = run->call->plumbing.terminal},
        .program = "",
        .argv = run->call->argv,
        .env = environment_of(run, true),
    };
    const char *guest_path = environment_get(&run->request.env, "PATH");
    struct program program;
    if (call->module.path ? program_open_module(call->module.path, &program, run->result)
                          : program_find(run->sandbox, call, guest_path ? guest_path : "", &program,
                                         run->result)) {
        SCOPED(drop_fd) int module = program.module;
        TRY(module >= 0 ? run_wasm(run, &program, err) : run_native(run, &program, err));
        /* The host of modules has noted each path that was refused. */
        if (module >= 0 && !call->script && run->request.header.runner.kind != RUNNER_COMPONENT)
            return HUTCH_OK;
    }
    const hutch_result *shown = &run->result->shown;
    if (!shown->exit_code || (shown->status != HUTCH_EXITED && shown->status != HUTCH_ERROR))
        return HUTCH_OK;
    explain_failure(run->sandbox, call, &run->limits, run->result);
    if (run->request.header.runner.kind == RUNNER_COMPONENT)
        explain_component_failure(run->sandbox, &run->request, run->result);
    return HUTCH_OK;
}

hutch_status hutch_sandbox_run(hutch_sandbox *sandbox, hutch_call *call, hutch_result **out,
                               hutch_error *err) {
    if (call->run_snippet)
        return call->run_snippet(sandbox, call, out, err);
    struct result *result = result_new(sandbox);
    if (!result)
        return error_no_memory(err);
    uint64_t started = call->step.started ? call->step.started : clock_now();
    struct run run = {sandbox,         call, sandbox->limits, started, ++sandbox->last_call,
                      .result = result};
    hutch_status status = run_call(&run, err);
    if (status == HUTCH_OK && result->arena.failed)
        status = look_explain(&result->arena, err);
    if (status != HUTCH_OK) {
        hutch_result_free(&result->shown);
        return status;
    }
    result->shown.duration_ms = (double)(clock_now() - run.started) / (double)MILLISECOND;
    record_result(sandbox, run.id, result);
    result_seal(result, call->plumbing.output != NULL);
    *out = &result->shown;
    return HUTCH_OK;
}
