/* Opens and closes sandboxes. */
#include "sandbox/sandbox.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/look.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "jail/landlock.h"
#include "layer/session.h"
#include "sandbox/environment.h"
#include "sandbox/own_programs.h"
#include "sandbox/program.h"
#include "sandbox/record.h"
#include "survey/own_root.h"
#include "survey/survey.h"

const char *sandbox_current_dir(const hutch_sandbox *sandbox) {
    return sandbox->view.work_dir ? sandbox->view.work_dir : sandbox->view.own.work_dir;
}

static hutch_status furnish(hutch_sandbox *sandbox, const hutch_policy *policy, hutch_error *err) {
    struct arena *arena = &sandbox->view.arena;
    enum jail_kind kind = sandbox->jail.enforcer->kind;
    sandbox->view.masks_sockets =
        kind == JAIL_NAMESPACES && sandbox->jail.landlock_abi < LANDLOCK_SOCKETS_ABI;
    sandbox->view.has_deputy = jail_has_deputy(kind);
    TRY(survey(policy, sandbox->program_dir, &sandbox->view, err));
    FOR_EACH (variable, policy->env)
        LIST_ADD(arena, &sandbox->env, arena_text(arena, *variable));
    TRY(record_open(sandbox, err));
    TRY(network_prepare(sandbox, policy, err));
    sandbox->native_env = environment_for_native(&sandbox->view);
    if (arena->failed)
        return look_explain(arena, err);
    if (sandbox->view.stage)
        TRY(layer_begin_session(&sandbox->stage, &sandbox->view, err));
    TRY(jail_furnish(&sandbox->jail, sandbox->program_dir, &sandbox->view, err));
    sandbox->null_device = sandbox_open_unjudged(sandbox, "/dev/null", O_RDWR);
    if (sandbox->null_device < 0)
        return error_set(err, HUTCH_SYSTEM, "cannot open the sandbox's /dev/null: %m");
    TRY(record_opened(sandbox, err));
    return network_open(sandbox, policy, err);
}

struct runner_spec sandbox_runner_for(enum runner_kind kind, const struct limits *limits) {
    if (kind == RUNNER_NATIVE)
        return (struct runner_spec){
            .kind = kind, .spawn = limits->spawn, .file_size = limits->file_size};
    return (struct runner_spec){.kind = kind,
                                .file_size = limits->file_size,
                                .stack = limits->stack,
                                .metered = limits->fuel != UNLIMITED};
}

hutch_status hutch_sandbox_open(const hutch_policy *policy, hutch_sandbox **out, hutch_error *err) {
    return sandbox_open(policy, NULL, out, err);
}

hutch_status hutch_sandbox_open_for(const hutch_policy *policy, const hutch_call *call,
                                    hutch_sandbox **out, hutch_error *err) {
    if (!call)
        return sandbox_open(policy, NULL, out, err);
    struct first_call first = {
        .toolchains = call->toolchains.count ? call->toolchains : (text_list){call->argv.at, 1, 1},
        .kind = program_has_wasm_name(call->argv.at[0]) ? RUNNER_WASM : RUNNER_NATIVE,
        .resident = call->step.resident,
    };
    return sandbox_open(policy, &first, out, err);
}

hutch_status sandbox_open_bare(const hutch_policy *policy, hutch_sandbox **out, hutch_error *err) {
    const char *system_program = "/bin/true";
    return hutch_sandbox_open_for(policy, &(hutch_call){.argv = {&system_program, 1, 1}}, out, err);
}

static hutch_status open_with(const struct enforcer *enforcer, const hutch_policy *policy,
                              const struct first_call *first, hutch_sandbox **out,
                              hutch_error *err) {
    TRY(enforcer_check(enforcer, policy, err));
    hutch_sandbox *sandbox = calloc(1, sizeof *sandbox);
    if (!sandbox)
        return error_no_memory(err);
    sandbox->view.own.root = "";
    hutch_status status = own_programs_find(sandbox->program_dir, err);
    if (status == HUTCH_OK && !jail_has_own_root(enforcer->kind))
        status = own_root_choose(&sandbox->view.arena, &sandbox->view.own.root, err);
    if (status != HUTCH_OK) {
        arena_free(&sandbox->view.arena);
        free(sandbox);
        return status;
    }
    sandbox->null_device = sandbox->audit.fd = -1;
    sandbox->stage = NO_STORE;
    network_init(&sandbox->network);
    /* One that is opened for many calls may be given rules later. */
    sandbox->view.may_reach_network =
        !first || policy->network.allowed_hosts.count || policy->network.secrets.count;
    sandbox->limits = policy->limits;
    if (sandbox->limits.memory == HALF_OF_RAM)
        sandbox->limits.memory = half_of_ram();
    modules_init(&sandbox->modules);
    struct arena *arena = &sandbox->view.arena;
    snippets_init(&sandbox->snippets, policy, arena);
    sandbox->is_for_one_call = first != NULL;

    struct first_call expected = first ? *first : (struct first_call){.kind = RUNNER_NATIVE};
    FOR_EACH (name, expected.toolchains)
        LIST_ADD(arena, &sandbox->view.commands, arena_text(arena, *name));
    struct runner_spec runner = sandbox_runner_for(expected.kind, &sandbox->limits);
    runner.read_only = expected.read_only;
    if (enforcer->kind == JAIL_NAMESPACES)
        runner.resident = expected.resident;
    status = jail_start(&sandbox->jail, enforcer, sandbox->program_dir, &sandbox->limits, &runner,
                        sandbox->view.own.root, err);
    if (status == HUTCH_OK)
        status = furnish(sandbox, policy, err);
    if (status == HUTCH_OK)
        *out = sandbox;
    else
        hutch_sandbox_close(sandbox);
    return status;
}

/* Init does this as it ends, unless it was killed. */
static void remove_own_root(const hutch_sandbox *sandbox) {
    if (!view_shares_root(&sandbox->view) || sandbox->jail.owner != getpid())
        return;
    SCRATCH_ARENA(arena);
    const char *root = sandbox->view.own.root;
    SCOPED(drop_fd) int parent =
        file_open(AT_FDCWD, path_parent(&arena, root), O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    folder_remove(parent, path_name(root));
}

hutch_status sandbox_check_alive(const hutch_sandbox *sandbox, hutch_error *err) {
    struct pollfd ends[] = {{sandbox->jail.process, POLLIN, 0}, {sandbox->jail.control, 0, 0}};
    return poll(ends, COUNT(ends), 0) > 0 ? jail_explain_end(&sandbox->jail, err) : HUTCH_OK;
}

void hutch_sandbox_leave(hutch_sandbox *sandbox) {
    if (!sandbox)
        return;
    network_leave(sandbox);
    if (sandbox_check_alive(sandbox, NULL) != HUTCH_OK)
        remove_own_root(sandbox);
    layer_end_session(&sandbox->stage);
}

/* Trying is the one sure test of an enforcer, and costs nothing where the first works. */
hutch_status sandbox_open(const hutch_policy *policy, const struct first_call *first,
                          hutch_sandbox **out, hutch_error *err) {
    hutch_error strongest = {0}, last = {0};
    const struct enforcer *enforcer;
    for (size_t i = 0; (enforcer = enforcer_at(i)); i++) {
        if (!enforcer_is_wanted(enforcer, policy->enforcer))
            continue;
        hutch_status status = open_with(enforcer, policy, first, out, &last);
        if (status != HUTCH_UNSUPPORTED)
            return status == HUTCH_OK ? status : error_set(err, status, "%s", last.message);
        strongest = strongest.kind ? strongest : last;
    }
    if (text_equal(strongest.message, last.message))
        return error_set(err, HUTCH_UNSUPPORTED, "%s", last.message);
    return error_set(err, HUTCH_UNSUPPORTED, "%s. The namespaces enforcer does not work here: %s",
                     last.message, strongest.message);
}

void hutch_sandbox_close(hutch_sandbox *sandbox) {
    if (!sandbox)
        return;
    drop_fd(&sandbox->null_device);
    jail_stop(&sandbox->jail);
    remove_own_root(sandbox);
    layer_end_session(&sandbox->stage);
    network_close(sandbox);
    drop_fd(&sandbox->audit.fd);
    modules_free(&sandbox->modules);
    snippets_free(&sandbox->snippets);
    arena_free(&sandbox->view.arena);
    free(sandbox);
}

hutch_isolation hutch_sandbox_isolation(const hutch_sandbox *sandbox) {
    return (hutch_isolation){
        .class_name =
            sandbox->jail.enforcer->kind == JAIL_SUBPROCESS ? "subprocess_only" : "os_enforced",
        .enforcer = sandbox->jail.enforcer->name,
        .unenforced = sandbox->jail.unenforced,
    };
}

hutch_status hutch_probe(const char *enforcer, hutch_error *err) {
    hutch_policy *policy = hutch_policy_new();
    hutch_sandbox *sandbox = NULL;
    hutch_status status =
        policy ? hutch_policy_set(policy, "enforcer", enforcer, err) : error_no_memory(err);
    if (status == HUTCH_OK)
        status = sandbox_open_bare(policy, &sandbox, err);
    hutch_sandbox_close(sandbox);
    hutch_policy_free(policy);
    return status;
}
