/* The `bash` tool: the host's bash, or the Wasm shell. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "base/thread.h"
#include "sandbox/result.h"
#include "tools/toolbox.h"

/* $1 is the command, $2 where it starts, and $3 the file for where it ends, if that is elsewhere.
 * All on one line, so that bash's messages give the command's own line numbers. */
#define PRELUDE                                                                                    \
    "__start=$2 __file=$3; [[ $PWD == \"$2\" ]] || cd -- \"$2\" || echo \"Running in $PWD.\"; "    \
    "__note() { [[ $PWD == \"$__start\" ]] || printf %s \"$PWD\" >\"$__file\"; }; "                \
    "trap '{ __note; } 2>&-' EXIT; "
/* For a command that has replaced the trap. */
#define POSTLUDE "; { __code=$?; __note; set +x; } 2>&-; exit $__code"

/* The kernel takes no argument over 128 KiB, so a longer command goes through stdin. */
enum { LONGEST_ARGUMENT = 100 << 10 };

static const char by_argument[] = PRELUDE "eval \"set --; $1\"" POSTLUDE;
static const char by_stdin[] = PRELUDE "eval \"set --; $(cat)\" </dev/null" POSTLUDE;

/* A command may have removed the directory that the last one ended in. */
static const char *starting_dir(hutch_toolbox *toolbox, struct reply *reply) {
    const char *home = sandbox_current_dir(toolbox->sandbox);
    LOCKED(&toolbox->shell_lock);
    const char *dir = arena_text(&reply->arena, toolbox->shell_dir);
    SCOPED(drop_fd) int there =
        text_equal(dir, home) ? -1 : sandbox_open_path(toolbox->sandbox, dir, O_PATH | O_DIRECTORY);
    if (there < 0 && !text_equal(dir, home)) {
        reply_remark(reply, "%s is gone, so this ran in %s.", text_printable(&reply->arena, dir),
                     home);
        reply_add(reply, "\n", 1);
        snprintf(toolbox->shell_dir, sizeof toolbox->shell_dir, "%s", dir = home);
    }
    return dir;
}

/* The guest wrote the note, so it may be anything. */
static void take_ending_dir(hutch_toolbox *toolbox, const char *note, struct reply *reply) {
    SCOPED(drop_fd) int file =
        sandbox_open_path(toolbox->sandbox, note, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY);
    if (file < 0)
        return;
    SCOPED(drop_fd) int folder =
        sandbox_open_path(toolbox->sandbox, toolbox->sandbox->view.own.scratch, O_PATH);
    unlinkat(folder, path_name(note), 0);
    char dir[sizeof toolbox->shell_dir] = {0};
    if (read(file, dir, sizeof dir - 1) <= 0 || *dir != '/')
        return;
    LOCKED(&toolbox->shell_lock);
    const char *work_dir = sandbox_current_dir(toolbox->sandbox);
    if (!text_equal(dir, toolbox->shell_dir) && !text_equal(dir, work_dir))
        reply_remark(reply, "bash is now in %s. The other tools' paths still start at %s.", dir,
                     work_dir);
    memcpy(toolbox->shell_dir, dir, sizeof dir);
}

static hutch_status prepare(const hutch_toolbox *toolbox, hutch_call *call, const char *command,
                            const char *dir, const char *note, uint64_t timeout, hutch_error *err) {
    struct arena *arena = &call->overlay.arena;
    command = arena_text(arena, command);
    dir = arena_text(arena, dir);
    call->argv.count = 0;
    call->module = toolbox->wasm_shell;
    bool is_long = strlen(command) > LONGEST_ARGUMENT;
    const char *for_wasm[] = {"bash", "-c", command, NULL};
    const char *for_host[] = {"/bin/bash",
                              "-c",
                              is_long ? by_stdin : by_argument,
                              "bash",
                              is_long ? "" : command,
                              dir,
                              arena_text(arena, note),
                              NULL};
    for (const char **word = call->module.path ? for_wasm : for_host; *word; word++)
        LIST_ADD(arena, &call->argv, *word);
    if (call->module.path) {
        LIST_ADD(arena, &call->overlay.env, arena_format(arena, "HUTCH_CWD_FILE=%s", note));
    } else if (is_long) {
        hutch_call_set_stdin(call, command, strlen(command));
    }
    call->module.ceiling = limits_none();
    call->module.ceiling.timeout = timeout;
    call->script = command;
    call->script_dir = dir;
    return arena->failed ? error_no_memory(err) : HUTCH_OK;
}

static hutch_status start_job(const struct invocation *invocation, const char *command,
                              const char *dir, hutch_error *err) {
    hutch_toolbox *toolbox = invocation->toolbox;
    yyjson_val *seconds = yyjson_obj_get(invocation->parameters, "timeout_secs");
    hutch_call *call;
    TRY(hutch_call_new((const char *const[]){"bash", NULL}, &call, err));
    hutch_error error;
    uint64_t id;
    if (hutch_call_narrow(call, &invocation->call->overlay, &error) != HUTCH_OK ||
        prepare(toolbox, call, command, dir, "/dev/null",
                seconds ? toolbox_timeout(toolbox, seconds) : UNLIMITED, &error) != HUTCH_OK) {
        hutch_call_free(call);
        return error_no_memory(err);
    }
    if (jobs_start(&toolbox->jobs, toolbox->sandbox, call, &id, &error) != HUTCH_OK) {
        reply_refuse(invocation->reply, "%s", error.message);
        return HUTCH_OK;
    }
    reply_remark(
        invocation->reply,
        "Started job %" PRIu64 ". The job tool reads its output, waits for it or kills it.", id);
    reply_set_number(invocation->reply, "job", id);
    return HUTCH_OK;
}

static hutch_status run(const struct invocation *invocation, hutch_error *err) {
    hutch_toolbox *toolbox = invocation->toolbox;
    struct reply *reply = invocation->reply;
    yyjson_val *given = yyjson_obj_get(invocation->parameters, "command");
    const char *command = yyjson_get_str(given);
    if (strlen(command) != yyjson_get_len(given)) {
        reply_refuse(reply, "A command cannot hold a NUL character; write it with printf '\\0'.");
        return HUTCH_OK;
    }
    const char *dir = starting_dir(toolbox, reply);
    if (yyjson_is_true(yyjson_obj_get(invocation->parameters, "background")))
        return start_job(invocation, command, dir, err);

    SCOPED(job_drop) struct job *job = job_new(toolbox->sandbox);
    if (!job)
        return error_no_memory(err);
    char note[PATH_MAX];
    snprintf(note, sizeof note, "%s/.hutch-dir-%" PRIu64, toolbox->sandbox->view.own.scratch,
             (uint64_t)atomic_fetch_add(&toolbox->commands_run, 1));
    uint64_t timeout =
        toolbox_timeout(toolbox, yyjson_obj_get(invocation->parameters, "timeout_secs"));
    TRY(prepare(toolbox, invocation->call, command, dir, note, timeout, err));
    job_run(job, invocation->call);
    if (!job->result)
        return error_set(err, job->error.kind, "%s", job->error.message);
    bool needs_longer =
        job->result->status == HUTCH_TIMEOUT && timeout < toolbox->sandbox->limits.timeout;
    bool had_leftovers = ((const struct result *)job->result)->exchange.report.leftovers;
    toolbox_show_output(toolbox, &job, reply);
    take_ending_dir(toolbox, note, reply);
    if (needs_longer || had_leftovers)
        reply_remark(reply, "To let a command run on, %sset background to true.",
                     needs_longer ? "raise timeout_secs or " : "");
    return HUTCH_OK;
}

const char wasm_shell_description[] =
    "Runs a command in a bash-like shell that has pipes, redirection and the common text commands "
    "(ls, cat, grep, sed, awk, find, sort, jq, curl and more), but none of the system's programs. "
    "The current directory lasts between calls; variables do not.";

const struct tool bash_tool = {
    .shown =
        {
            .name = "bash",
            .description =
                "Runs a bash command in the sandbox and returns its stdout and stderr together. "
                "The current "
                "directory lasts between calls; variables do not. Processes that are left when the "
                "command "
                "ends are killed, so start servers and long builds with background: true.",
            .input_schema =
                "{\"type\":\"object\",\"required\":[\"command\"],\"properties\":{"
                "\"command\":{\"type\":\"string\",\"description\":\"The command; it may have "
                "several lines\"},"
                "\"timeout_secs\":{\"type\":\"number\",\"exclusiveMinimum\":0,\"description\":"
                "\"When to kill it; 60 unless the policy sets a timeout\"},"
                "\"background\":{\"type\":\"boolean\",\"description\":\"Return a job's id at once, "
                "for the job tool\"}}}",
        },
    .run = run,
};
