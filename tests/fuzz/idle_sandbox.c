#include "idle_sandbox.h"

#include <fcntl.h>

#include "sandbox/result.h"
#include "sandbox/sandbox.h"
#include "survey/survey.h"

struct reader idle_sandbox_output;

hutch_sandbox *idle_sandbox(void) {
    static hutch_sandbox sandbox = {
        .view = {.own.root = "", .only_judges = true}, .audit.fd = -1, .program_dir = "/bin"};
    if (sandbox.jail.enforcer)
        return &sandbox;
    hutch_policy *policy = hutch_policy_new();
    hutch_error err;
    REQUIRE(file_make_dirs(AT_FDCWD, WORK_DIR, 0755) && file_make_dirs(AT_FDCWD, "home", 0755));
    write_file(WORK_DIR "/hidden", (struct reader){""});
    REQUIRE(hutch_policy_set(policy, "work_dir", WORK_DIR, &err) == HUTCH_OK);
    REQUIRE(hutch_policy_set(policy, "hide", WORK_DIR "/hidden", &err) == HUTCH_OK);
    REQUIRE(hutch_policy_set(policy, "max_output", "300", &err) == HUTCH_OK);
    REQUIRE(survey(policy, sandbox.program_dir, &sandbox.view, &err) == HUTCH_OK);
    sandbox.limits = policy->limits;
    sandbox.jail = (struct jail){.root = open("/", O_PATH), .enforcer = enforcer_at(0)};
    network_init(&sandbox.network);
    hutch_policy_free(policy);
    return &sandbox;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-redundant-parentheses) */
typeof(hutch_sandbox_open) __wrap_hutch_sandbox_open;
typeof(hutch_sandbox_close) __wrap_hutch_sandbox_close;
typeof(hutch_sandbox_run) __wrap_hutch_sandbox_run;

hutch_status __wrap_hutch_sandbox_open(__attribute__((unused)) const hutch_policy *policy,
                                       hutch_sandbox **out,
                                       __attribute__((unused)) hutch_error *err) {
    *out = idle_sandbox();
    return HUTCH_OK;
}

void __wrap_hutch_sandbox_close(__attribute__((unused)) hutch_sandbox *sandbox) {
}

hutch_status __wrap_hutch_sandbox_run(hutch_sandbox *sandbox, hutch_call *call, hutch_result **out,
                                      __attribute__((unused)) hutch_error *err) {
    struct result *result = result_new(sandbox);
    struct reader output = idle_sandbox_output;
    const struct plumbing *plumbing = &call->plumbing;
    result->exchange = exchange_new(call->max_capture);
    if (plumbing->output)
        plumbing->output(plumbing->output_context, HUTCH_STDOUT, output.at, output.left);
    else
        capture_add(result->exchange.streams, output.at, output.left);
    capture_finish(result->exchange.streams);
    result_seal(result, plumbing->output);
    *out = &result->shown;
    return HUTCH_OK;
}
/* NOLINTEND(bugprone-reserved-identifier,readability-redundant-parentheses) */
