#include "lang/steps.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/path.h"
#include "base/platform.h"
#include "base/scope.h"
#include "base/text.h"
#include "lang/keeping.h"
#include "lang/places.h"
#include "sandbox/environment.h"
#include "sandbox/result.h"
#include "survey/toolchain.h"

/* Below this, a fork server would take processes that the snippet needs. */
enum { PROCESSES_FOR_WARMTH = 64 };
enum role { TRANSPILER, FORK_SERVER, CELL_SERVER, KEEPER, ROLES };

struct steps {
    hutch_sandbox *sandbox;
    hutch_call *call;
    const struct language *language;
    struct arena *arena;
    struct places *places;
    struct blanks blanks;
    struct limits limits;
    uint64_t started;
    text_list compile_env;
    hutch_result *result; /* Of the latest step. */
};

/* A step borrows all that the call has, its channel for signals and cancelling included. */
static void begin_step(const struct steps *steps, command_form form, hutch_call *step) {
    const hutch_call *call = steps->call;
    *step = (hutch_call){
        .overlay = call->overlay,
        .argv = language_command(steps->language, form, &steps->blanks, steps->arena),
        .plumbing = call->plumbing,
        .module.ceiling = call->module.ceiling,
        .step.started = steps->started,
        .script = call->snippet.code,
        .script_dir = call->script_dir,
        .caller_dir = call->caller_dir,
        .pulse = call->pulse,
        .near_end = call->near_end,
        .far_end = call->far_end,
        .cancelled = atomic_load(&call->cancelled),
    };
    step->module.ceiling.timeout = steps->limits.timeout;
}

static hutch_status take_step(struct steps *steps, hutch_call *step, const char *name,
                              hutch_error *err) {
    if (steps->arena->failed)
        return error_no_memory(err);
    hutch_result *result;
    TRY(hutch_sandbox_run(steps->sandbox, step, &result, err));
    steps->call->interrupt_was_typed = step->interrupt_was_typed;
    result->step = ((struct result *)result)->failed_to_compile ? "compile" : name;
    result->compile_cpu_ms = steps->result ? steps->result->cpu_ms : 0;
    hutch_result_free(steps->result);
    steps->result = result;
    return HUTCH_OK;
}

static struct resident_spec resident_for(const struct language *language, enum role role) {
    return (struct resident_spec){
        .id = 1 + language_index(language) * ROLES + role,
        .keeps_state = role == KEEPER,
        .takes_streams = language->takes_streams,
        .enters_cells = role == CELL_SERVER,
    };
}

struct resident_spec steps_cell_server(const struct language *language) {
    return resident_for(language, CELL_SERVER);
}

/* The resident starts with the sandbox's variables alone, so that no call's own reach the next.
 * The errand is the source, the scratch folder, whether stderr is stdout, how many arguments there
 * are, those, and the call's own variables. Returns whether it fits. */
static bool send_to_resident(const struct steps *steps, enum role role, hutch_call *step) {
    step->step.resident = resident_for(steps->language, role);
    text_list arguments = {0}, *errand = &step->step.errand;
    for (const char *const *word = steps->call->snippet.arguments; role != TRANSPILER && *word;)
        LIST_ADD(steps->arena, &arguments, *word++);
    LIST_ADD(steps->arena, errand, steps->blanks.source);
    LIST_ADD(steps->arena, errand, steps->places->scratch ? steps->places->scratch : "");
    LIST_ADD(steps->arena, errand, step->plumbing.merged ? "merged" : "");
    LIST_ADD(steps->arena, errand, arena_format(steps->arena, "%zu", arguments.count));
    FOR_EACH (word, arguments)
        LIST_ADD(steps->arena, errand, *word);
    for (size_t i = 0; role != TRANSPILER && i < step->overlay.env.count; i++)
        LIST_ADD(steps->arena, errand, step->overlay.env.at[i]);
    step->overlay.env = (text_list){0};
    size_t size = 0;
    FOR_EACH (text, *errand)
        size += strlen(*text) + 1;
    return size <= MAX_ERRAND_SIZE;
}

static bool has_succeeded(const hutch_result *result) {
    return result->status == HUTCH_EXITED && result->exit_code == 0;
}

/* A compiler's words are held back until it has failed, so that warnings do not mix with what the
 * snippet says. */
static void pass_on_failure(const struct plumbing *plumbing, hutch_result *result) {
    result->compile_cpu_ms = result->cpu_ms;
    result_notice((struct result *)result, "the compile step failed, so the snippet did not run");
    hutch_output *outputs[] = {&result->out, &result->err};
    for (size_t i = 0; plumbing->output && i < COUNT(outputs); i++) {
        plumbing->output(plumbing->output_context,
                         i && !plumbing->merged ? HUTCH_STDERR : HUTCH_STDOUT, outputs[i]->data,
                         outputs[i]->size);
        *outputs[i] = (hutch_output){"", 0, outputs[i]->total};
    }
}

static hutch_status compile(struct steps *steps, hutch_error *err) {
    TRY(places_add_scratch(steps->places, err));
    const char *scratch = steps->places->scratch;
    steps->blanks.output = path_join(steps->arena, scratch, "snippet");
    hutch_call step;
    begin_step(steps, steps->language->compile, &step);
    step.step.may_spawn = true;
    const hutch_snippet *snippet = &steps->call->snippet;
    step.plumbing = (struct plumbing){.input = snippet->code,
                                      .input_size = snippet->size,
                                      .input_fd = -1,
                                      .merged = step.plumbing.merged};
    step.overlay.env = (text_list){0};
    LIST_ADD(steps->arena, &steps->compile_env, arena_format(steps->arena, "TMPDIR=%s", scratch));
    environment_merge(steps->arena, &step.overlay.env, &steps->call->overlay.env);
    environment_merge(steps->arena, &step.overlay.env, &steps->compile_env);
    return take_step(steps, &step, "compile", err);
}

static hutch_status transpile(struct steps *steps, hutch_error *err) {
    hutch_call step;
    begin_step(steps, steps->language->transpiler, &step);
    step.plumbing = (struct plumbing){.input_fd = -1};
    step.max_capture = 8 * (uint64_t)HUTCH_MAX_CODE_SIZE;
    send_to_resident(steps, TRANSPILER, &step);
    TRY(take_step(steps, &step, "compile", err));
    const hutch_output *code = &steps->result->out;
    if (!has_succeeded(steps->result))
        return HUTCH_OK;
    return places_add_file(steps->places, "mjs", code->data, code->size, &steps->blanks.output,
                           err);
}

static hutch_status take_program(struct steps *steps, hutch_error *err) {
    struct build *build = steps->call->build;
    if (steps->language->transpiler[0])
        buffer_put(&build->program, steps->result->out.data, steps->result->out.size);
    else if (!places_read_scratch(steps->places, path_name(steps->blanks.output), &build->program))
        return error_set(err, HUTCH_INVALID,
                         "cannot take the program that was compiled: %m; check compile_args");
    build->is_done = true;
    return build->program.failed ? error_no_memory(err) : HUTCH_OK;
}

static hutch_status bring_program(struct steps *steps, hutch_error *err) {
    const struct buffer *program = &steps->call->build->program;
    bool is_native = steps->language->compile[0];
    TRY(places_add_file(steps->places, is_native ? "out" : "mjs", program->data, program->length,
                        &steps->blanks.output, err));
    return is_native ? places_make_runnable(steps->places, steps->blanks.output, err) : HUTCH_OK;
}

/* Whether an interpreter that is already running would have missed one of the call's variables. */
static bool needs_own_start(const struct steps *steps) {
    static const char *const read_at_start[] = {"PYTHON", "__PYVENV", "LANG",    "LC_",   "LOCPATH",
                                                "LD_",    "GLIBC_",   "MALLOC_", "HOME=", "TZ"};
    const text_list *env = &steps->call->overlay.env;
    FOR_EACH (variable, *env)
        for (size_t i = 0; i < COUNT(read_at_start); i++)
            if (text_starts(*variable, read_at_start[i]))
                return true;
    return env->count && steps->blanks.preload.count;
}

static bool may_fork_from_server(const struct steps *steps) {
    return !IS_FOR_MACOS && steps->language->fork_server[0] && steps->limits.spawn &&
           steps->limits.processes >= PROCESSES_FOR_WARMTH && !steps->call->plumbing.terminal &&
           !needs_own_start(steps);
}

static hutch_status run_in_cell(struct steps *steps, hutch_error *err) {
    hutch_call step;
    begin_step(steps, steps->language->cell_server, &step);
    if (!may_fork_from_server(steps) || !send_to_resident(steps, CELL_SERVER, &step))
        return error_set(err, HUTCH_UNSUPPORTED, "this snippet needs an interpreter of its own");
    return take_step(steps, &step, "run", err);
}

static hutch_status run_fresh(struct steps *steps, hutch_error *err) {
    hutch_call step;
    bool is_only_call = steps->sandbox->is_for_one_call && steps->places->number == 1;
    if (!is_only_call && may_fork_from_server(steps)) {
        begin_step(steps, steps->language->fork_server, &step);
        if (send_to_resident(steps, FORK_SERVER, &step))
            return take_step(steps, &step, "run", err);
    }
    begin_step(steps, steps->language->run, &step);
    for (const char *const *word = steps->call->snippet.arguments; *word; word++)
        LIST_ADD(steps->arena, &step.argv, *word);
    return take_step(steps, &step, "run", err);
}

static hutch_status run_kept(struct steps *steps, hutch_error *err) {
    const struct limits *whole = &steps->sandbox->limits;
    if (steps->limits.spawn != whole->spawn || steps->limits.file_size != whole->file_size)
        return error_set(err, HUTCH_UNSUPPORTED,
                         "keep_state calls share one process, so one of them cannot narrow "
                         "allow_process_spawn or max_file_size; set that in the sandbox's policy");
    TRY(places_add_scratch(steps->places, err));
    struct keeping *keeping = &steps->sandbox->snippets.keeping[language_index(steps->language)];
    hutch_call step;
    begin_step(steps, steps->language->keeper, &step);
    if (!send_to_resident(steps, KEEPER, &step))
        return error_set(err, HUTCH_LIMIT,
                         "with keep_state, the arguments and the call's own variables may be at "
                         "most 64 KiB; use stdin");
    if (!call_wait_for_turn(steps->call, &keeping->in_use,
                            clock_after(steps->started, steps->limits.timeout)))
        return keeping_give_up(steps->sandbox, steps->call, &steps->limits, &steps->result, err);
    hutch_status status = take_step(steps, &step, "run", err);
    keeping_end_turn(keeping, steps->places, (struct result *)steps->result);
    return status;
}

/* Returns the problem with the first one that cannot be had, or NULL. */
static const char *find_toolchains(struct steps *steps) {
    const char *const *names = steps->language->toolchains;
    for (size_t i = 0; i < COUNT(steps->language->toolchains) && names[i]; i++) {
        const struct toolchain *found = view_toolchain(&steps->sandbox->view, names[i]);
        if (!found)
            return "this sandbox was opened for another call, and has only that one's toolchain; "
                   "use hutch_sandbox_open";
        if (!found->program)
            return found->problem;
        steps->blanks.programs[i] = found->program;
        environment_merge(steps->arena, &steps->compile_env, &found->compile_env);
    }
    return NULL;
}

static hutch_status take_steps(struct steps *steps, hutch_error *err) {
    const struct language *language = steps->language;
    const hutch_call *call = steps->call;
    TRY(policy_narrow(&steps->limits, &call->overlay, err));
    limits_lower(&steps->limits, &call->module.ceiling);
    if (steps->limits.timeout == UNLIMITED && !policy_gives(&call->overlay, "timeout"))
        steps->limits.timeout = steps->sandbox->snippets.usual_timeout;
    const char *problem = find_toolchains(steps);
    if (problem) {
        struct result *result = result_new(steps->sandbox);
        if (!result)
            return error_no_memory(err);
        result_end(result, HUTCH_ERROR, EXIT_NOT_FOUND, "cannot run %s: %s", language->name,
                   problem);
        result_seal(result, false);
        steps->result = &result->shown;
        return HUTCH_OK;
    }
    TRY(places_add_shims(steps->places, language, err));
    TRY(places_add_file(steps->places, language->extension, call->snippet.code, call->snippet.size,
                        &steps->blanks.source, err));
    if (call->build && call->build->is_done) {
        TRY(bring_program(steps, err));
    } else if (language_is_compiled(language)) {
        TRY(language->compile[0] ? compile(steps, err) : transpile(steps, err));
        if (!has_succeeded(steps->result)) {
            pass_on_failure(&call->plumbing, steps->result);
            return HUTCH_OK;
        }
        if (call->build)
            return take_program(steps, err);
    }
    if (call->step.resident.enters_cells)
        return run_in_cell(steps, err);
    return call->snippet.keep_state ? run_kept(steps, err) : run_fresh(steps, err);
}

hutch_status steps_run(hutch_sandbox *sandbox, hutch_call *call, hutch_result **out,
                       hutch_error *err) {
    SCRATCH_ARENA(arena);
    SCOPED(places_clear) struct places places = places_new(sandbox, &arena);
    struct steps steps = {
        .sandbox = sandbox,
        .call = call,
        .language = language_named(call->snippet.language),
        .arena = &arena,
        .places = &places,
        .blanks = {.shims = sandbox->view.own.code,
                   .here = sandbox_current_dir(sandbox),
                   .compile_args = call->snippet.compile_args,
                   .preload = sandbox->snippets.preload},
        .limits = sandbox->limits,
        .started = clock_now(),
    };
    hutch_status status = take_steps(&steps, err);
    if (status == HUTCH_OK && ((struct result *)steps.result)->arena.failed)
        status = error_no_memory(err);
    if (status == HUTCH_OK)
        *out = steps.result;
    else
        hutch_result_free(steps.result);
    return status;
}
