/* A sandbox with its tools, skills and jobs. */
#pragma once

#include "base/clock.h"
#include "sandbox/call.h"
#include "sandbox/sandbox.h"
#include "tools/jobs.h"
#include "tools/json.h"
#include "tools/reply.h"
#include "tools/tool_call.h"

struct tool;

/* One call of a tool, with parameters that fit its schema. */
struct invocation {
    hutch_toolbox *toolbox;
    const struct tool *tool;
    hutch_call *call; /* Carries the caller's cancel. */
    yyjson_val *parameters;
    struct reply *reply;
};

typedef hutch_status tool_fn(const struct invocation *invocation, hutch_error *err);

struct tool {
    hutch_tool shown;
    yyjson_val *schema;
    tool_fn *run;
    struct module_call module; /* For a Wasm tool. */
};

struct hutch_toolbox {
    struct arena arena;
    hutch_sandbox *sandbox;
    hutch_skills *skills;
    LIST(struct tool) tools;
    const char *instructions;
    const char *share_dir;
    struct module_call wasm_shell; /* Its path is NULL for the host's bash. */
    size_t page_size;              /* The most output that one reply shows. */
    struct jobs jobs;
    pthread_mutex_t editing_lock;
    atomic_ulong commands_run;
    pthread_mutex_t shell_lock;
    char shell_dir[PATH_MAX]; /* Where the next command starts. */
};

extern const struct tool bash_tool, exec_tool, job_tool, skill_tool;
extern const char wasm_shell_description[];
tool_fn run_wasm_tool;

/* How long a call may run that asks for `seconds`, which may be NULL. */
uint64_t toolbox_timeout(const hutch_toolbox *toolbox, yyjson_val *seconds);
/* Adds the output and outcome of `*job`, which has ended. Output that does not fit shows its head
 * and tail, and the job is then taken, for paging. */
void toolbox_show_output(hutch_toolbox *toolbox, struct job **job, struct reply *reply);
const char *toolbox_describe_policy(hutch_toolbox *toolbox);
