/* Hutch runs native programs and WebAssembly so that they can do only what one policy allows.
 *
 * Make a policy, open a sandbox with it, and run calls in the sandbox. The library installs no
 * signal handler, keeps no global state and never exits. Every `err` may be NULL. */
#ifndef HUTCH_H
#define HUTCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HUTCH_API __attribute__((visibility("default")))
#define HUTCH_VERSION "0.1.0"

/* Errors */

typedef enum {
    HUTCH_OK,
    HUTCH_INVALID,     /* Bad input, such as an unknown key or a missing directory. */
    HUTCH_DENIED,      /* The policy forbids it. */
    HUTCH_LIMIT,       /* Past one of Hutch's stated limits. */
    HUTCH_UNSUPPORTED, /* This machine or this build cannot enforce or run it. */
    HUTCH_SYSTEM,      /* A system call or an allocation failed. */
} hutch_status;

/* The message names the cause and the remedy. It holds no control characters. */
typedef struct {
    hutch_status kind;
    char message[1024];
} hutch_error;

/* Policies. A policy may be read by many threads, and changed by one at a time. */

typedef struct hutch_policy hutch_policy;

/* One row of the settings table, for front ends that offer flags or help. */
typedef struct {
    const char *key;
    const char *flag;       /* Without the dashes. */
    const char *value_name; /* NULL if the flag takes no value. */
    const char *flag_value; /* What a flag without a value sets. */
    const char *initial;    /* The default, in words. */
    const char *help;
    bool repeats;    /* Each value adds to the earlier ones. */
    bool per_call;   /* hutch_call_set accepts it. */
    bool while_open; /* hutch_sandbox_allow accepts it. */
} hutch_setting;

/* Returns NULL past the last row. */
HUTCH_API const hutch_setting *hutch_setting_at(size_t index);

/* Returns the default policy, or NULL when out of memory. */
HUTCH_API hutch_policy *hutch_policy_new(void);
HUTCH_API void hutch_policy_free(hutch_policy *policy);
/* Takes the value as the setting's flag would. Relative paths are resolved when a sandbox opens. */
HUTCH_API hutch_status hutch_policy_set(hutch_policy *policy, const char *key, const char *value,
                                        hutch_error *err);
/* These two apply a JSON object on top of the policy. If they fail, the policy is unchanged. */
HUTCH_API hutch_status hutch_policy_load_json(hutch_policy *policy, const char *json, size_t size,
                                              hutch_error *err);
HUTCH_API hutch_status hutch_policy_load_file(hutch_policy *policy, const char *path,
                                              hutch_error *err);

typedef struct {
    bool allowed;
    char subject[4096]; /* What was judged: a host path with links followed, or a tidy URL. */
    char reason[1024];  /* The rule that decided. */
    char remedy[4608];  /* The flag that would allow it, or empty. */
} hutch_verdict;

/* Says whether a guest could read, or write, the host's `path`. Starts nothing. */
HUTCH_API hutch_status hutch_check_path(const hutch_policy *policy, const char *path, bool write,
                                        hutch_verdict *verdict, hutch_error *err);
/* Says whether a guest could reach `url`, which may also be as in tcp://a.test:22. Makes no
 * traffic, so a name is not looked up. */
HUTCH_API hutch_status hutch_check_url(const hutch_policy *policy, const char *url,
                                       hutch_verdict *verdict, hutch_error *err);

/* Sandboxes. Any number of threads may run calls in one sandbox at once. */

typedef struct hutch_sandbox hutch_sandbox;
typedef struct hutch_call hutch_call;

typedef struct {
    const char *class_name; /* "os_enforced" or "subprocess_only"; "none" if nothing was opened. */
    const char *enforcer;
    bool wasm;
    const char *const *unenforced; /* Defaults that it cannot keep here; ends with NULL. */
} hutch_isolation;

/* Tries a value of the setting "enforcer" for real, and says why it does not work here. */
HUTCH_API hutch_status hutch_probe(const char *enforcer, hutch_error *err);
/* Keeps no reference to `policy`. On success the caller owns *out. The sandbox ends when this
 * process does, whichever thread opened it. */
HUTCH_API hutch_status hutch_sandbox_open(const hutch_policy *policy, hutch_sandbox **out,
                                          hutch_error *err);
/* The same, and meanwhile gets ready for `first`, which then starts sooner. It may be NULL. */
HUTCH_API hutch_status hutch_sandbox_open_for(const hutch_policy *policy, const hutch_call *first,
                                              hutch_sandbox **out, hutch_error *err);
HUTCH_API hutch_isolation hutch_sandbox_isolation(const hutch_sandbox *sandbox);
/* Adds a value to "allowed_outbound_hosts" or "publish", also for calls that are running. */
HUTCH_API hutch_status hutch_sandbox_allow(hutch_sandbox *sandbox, const char *key,
                                           const char *value, hutch_error *err);
/* For a process that is about to exit, in place of closing: waits only until what guests sent to
 * the network has left and is recorded, and gives up its stage. No call may be running. Accepts
 * NULL. */
HUTCH_API void hutch_sandbox_leave(hutch_sandbox *sandbox);
/* Ends the sandbox and waits until it is gone. No call may be running. Accepts NULL. */
HUTCH_API void hutch_sandbox_close(hutch_sandbox *sandbox);

/* What this machine can enforce */

/* The strongest first. Returns NULL past the last. */
HUTCH_API const char *hutch_enforcer_at(size_t index);
/* Why that enforcer refuses the setting `key`, or some of its values; NULL if it keeps them all. */
HUTCH_API const char *hutch_enforcer_refusal(const char *enforcer, const char *key);
/* What a name in `unenforced` means, as a sentence. */
HUTCH_API const char *hutch_unenforced_meaning(const char *name);

typedef struct {
    const char *name; /* Of an enforcer, or of a feature such as "wasm". */
    bool is_enforcer, works;
    bool is_chosen;                /* It is the enforcer that "auto" takes. */
    const char *detail;            /* What it does, or why it does not work. */
    const char *remedy;            /* How to get it, or empty. */
    const char *const *unenforced; /* Ends with NULL. */
} hutch_finding;

/* What it gets lasts until it returns. */
typedef void hutch_finding_fn(void *context, const hutch_finding *finding);

/* Tries each enforcer against files and a listener of its own, and then each feature. */
HUTCH_API hutch_status hutch_diagnose(hutch_finding_fn *each, void *context, hutch_error *err);

/* Calls. A call may be run many times, but in one thread at a time. */

typedef enum { HUTCH_STDOUT = 1, HUTCH_STDERR = 2 } hutch_stream;

/* Runs in the thread that runs the call. Return false to close the stream, as a reader that left
 * would. While it blocks, the guest's writes block; its limits still hold. */
typedef bool hutch_output_fn(void *context, hutch_stream stream, const char *data, size_t size);

/* Runs in the thread that runs the call, when a signal breaks a wait and otherwise every 50 ms. It
 * is for hosts that handle signals later, as interpreters do. It may cancel the call. */
typedef void hutch_pulse_fn(void *context);

/* Copies `argv`, which ends with NULL. argv[0] is a native program or a Wasm module. */
HUTCH_API hutch_status hutch_call_new(const char *const *argv, hutch_call **out, hutch_error *err);
HUTCH_API void hutch_call_free(hutch_call *call);
/* Adds to `env` or narrows a limit for this call. Running a call that widens one is an error. */
HUTCH_API hutch_status hutch_call_set(hutch_call *call, const char *key, const char *value,
                                      hutch_error *err);
/* The same for each setting that was given in `settings`. */
HUTCH_API hutch_status hutch_call_narrow(hutch_call *call, const hutch_policy *settings,
                                         hutch_error *err);
/* Stdin is empty unless one of these two gives it. Both borrow their argument. */
HUTCH_API void hutch_call_set_stdin(hutch_call *call, const void *data, size_t size);
HUTCH_API void hutch_call_set_stdin_fd(hutch_call *call, int fd);
/* Streams output, uncut, in place of capturing it. */
HUTCH_API void hutch_call_set_output(hutch_call *call, hutch_output_fn *output, void *context);
HUTCH_API void hutch_call_set_pulse(hutch_call *call, hutch_pulse_fn *pulse, void *context);
/* Sends the guest's stderr to its stdout, which keeps the order of the two. */
HUTCH_API void hutch_call_merge_output(hutch_call *call);
/* Gives the guest a private terminal as stdin and stdout, with the modes that `terminal` has now.
 * Input comes from `terminal`. hutch_call_signal(SIGWINCH) copies its size again. */
HUTCH_API hutch_status hutch_call_set_terminal(hutch_call *call, int terminal, hutch_error *err);
/* Whether, in the last run, the last that was typed on that terminal held its interrupt key. */
HUTCH_API bool hutch_call_interrupt_was_typed(const hutch_call *call);
/* These two are safe from any thread and from a signal handler. A signal goes to the guest's
 * process group. A cancelled call stays cancelled, even if it has not begun. */
HUTCH_API void hutch_call_signal(hutch_call *call, int signal_number);
HUTCH_API void hutch_call_cancel(hutch_call *call);

/* Snippets: calls that run a piece of code. All of the functions for calls apply to them. */

enum { HUTCH_MAX_CODE_SIZE = 64 << 20 };

/* The two lists end with NULL, and may be NULL. */
typedef struct {
    const char *language; /* One that hutch_language_at gives, in any letter case. */
    const char *code;
    size_t size;
    const char *const *arguments;
    const char *const *compile_args; /* For C and Rust; they win over the defaults. */
    /* For Python and JavaScript: runs in the sandbox's one lasting interpreter for that language,
     * and prints the value of the last expression. */
    bool keep_state;
} hutch_snippet;

/* Returns NULL past the last. */
HUTCH_API const char *hutch_language_at(size_t index);
/* Copies the snippet. If neither the policy nor the call sets a timeout, it has one of 60 s. */
HUTCH_API hutch_status hutch_call_new_snippet(const hutch_snippet *snippet, hutch_call **out,
                                              hutch_error *err);

/* Results */

typedef enum {
    HUTCH_EXITED,
    HUTCH_SIGNALED,
    HUTCH_TRAPPED,
    HUTCH_TIMEOUT,
    HUTCH_CPU,
    HUTCH_MEMORY,
    HUTCH_FUEL,
    HUTCH_STACK,
    HUTCH_CANCELLED,
    HUTCH_ERROR, /* The program could not be run. */
} hutch_outcome;

typedef struct {
    const char *data; /* Raw bytes with a NUL after them. Empty if the output was streamed. */
    size_t size;
    uint64_t total; /* How many bytes the guest wrote. */
} hutch_output;

typedef struct {
    const char *operation, *target, *reason;
    const char *remedy; /* The flag that would allow it, or empty. */
} hutch_denial;

typedef struct {
    const char *mime_type, *base64;
} hutch_image;

/* Owns all that it points to, and outlives its call and its sandbox. */
typedef struct {
    hutch_outcome status;
    int exit_code;       /* The guest's, or else the code that the CLI exits with. */
    const char *message; /* NULL for HUTCH_EXITED. */
    hutch_output out, err;
    bool truncated;
    double duration_ms;
    hutch_isolation isolation;
    const hutch_denial *denials;
    size_t denial_count;
    const char *const *notices; /* What else the caller should know, such as killed leftovers. */
    size_t notice_count;
    double cpu_ms;
    uint64_t peak_memory;
    int64_t fuel; /* Fuel used, or -1 if it was not metered. */
    /* The rest is for snippets. */
    const char *step;      /* "compile" or "run": the one that the result is of. Otherwise NULL. */
    double compile_cpu_ms; /* Not a part of `cpu_ms`, unless compiling failed. */
    const char *state;     /* With keep_state, "kept" or "lost". Otherwise NULL. */
    const hutch_image *images;
    size_t image_count;
} hutch_result;

/* Blocks until the call ends. Whatever becomes of the guest is a result, which the caller owns;
 * an error means that the call was invalid or that Hutch itself failed. */
HUTCH_API hutch_status hutch_sandbox_run(hutch_sandbox *sandbox, hutch_call *call,
                                         hutch_result **out, hutch_error *err);
HUTCH_API void hutch_result_free(hutch_result *result);
/* The result as one line of valid JSON, to be released with free(). NULL when out of memory. */
HUTCH_API char *hutch_result_json(const hutch_result *result);

/* Batches: many jobs on all cores, none of which sees anything of another. Jobs and results are
 * JSON, as in docs/batch.md. Any thread may use a batch. */

typedef struct hutch_batch hutch_batch;

enum { HUTCH_MAX_JOB_SIZE = 256 << 20, HUTCH_MAX_WORKERS = 1024 };

typedef struct {
    size_t workers;       /* How many jobs run at once; zero for one on each core. */
    const char *language; /* Of the jobs that name none; NULL for python. */
} hutch_batch_options;

typedef struct {
    uint64_t number;      /* As it was given with the job. */
    hutch_outcome status; /* HUTCH_ERROR if the job was malformed or could not be run. */
    bool passed;
    const char *json; /* One line, without its line break. */
} hutch_job_result;

/* Copies `policy`, and fails now if no sandbox can be opened with it. `options` may be NULL. */
HUTCH_API hutch_status hutch_batch_open(const hutch_policy *policy,
                                        const hutch_batch_options *options, hutch_batch **out,
                                        hutch_error *err);
/* How many more jobs may be added now. Taking a result makes room for one. */
HUTCH_API size_t hutch_batch_room(hutch_batch *batch);
/* How many jobs have been added whose results are still to be taken. */
HUTCH_API size_t hutch_batch_pending(hutch_batch *batch);
/* Copies the job and never waits. A malformed job is no error here: its result says what is wrong.
 * HUTCH_LIMIT means that there is no room, and HUTCH_INVALID that the batch was cancelled. */
HUTCH_API hutch_status hutch_batch_add(hutch_batch *batch, uint64_t number, const char *json,
                                       size_t size, hutch_error *err);
/* Takes the result that was ready first; the caller owns it. Waits up to `timeout_ms` for one, or
 * with -1 for as long as it takes. *out is NULL if that time passed, a signal came, or no job is
 * pending. */
HUTCH_API hutch_status hutch_batch_next(hutch_batch *batch, int timeout_ms, hutch_job_result **out,
                                        hutch_error *err);
/* For poll and event loops: readable while hutch_batch_next would not wait for a pending job.
 * Neither read nor close it. */
HUTCH_API int hutch_batch_fd(const hutch_batch *batch);
/* Ends the jobs that run and drops those that wait; neither gets a result. Results that were ready
 * can still be taken. Safe from a signal handler. */
HUTCH_API void hutch_batch_cancel(hutch_batch *batch);
/* Cancels, and waits until all is gone. No other thread may be using the batch. In a forked child
 * it does nothing. Accepts NULL. */
HUTCH_API void hutch_batch_close(hutch_batch *batch);
HUTCH_API void hutch_job_result_free(hutch_job_result *result);

/* Skills: the built-in ones and those in the policy's skill_dirs. Any thread may read them. */

typedef struct hutch_skills hutch_skills;

typedef struct {
    const char *name, *description;
    const char *initial; /* NULL if it has no default. */
    bool required;
} hutch_skill_argument;

typedef struct {
    const char *name, *description;
    const char *dir; /* Its folder, which has the same path in a toolbox's sandbox. */
    const hutch_skill_argument *arguments;
    size_t argument_count;
} hutch_skill;

/* A skill that cannot be loaded is left out with a warning. */
HUTCH_API hutch_status hutch_skills_load(const hutch_policy *policy, hutch_skills **out,
                                         hutch_error *err);
HUTCH_API void hutch_skills_free(hutch_skills *skills);
/* These two return NULL past the last. Skills are ordered by name. */
HUTCH_API const hutch_skill *hutch_skills_at(const hutch_skills *skills, size_t index);
HUTCH_API const char *hutch_skills_warning_at(const hutch_skills *skills, size_t index);
/* These three give valid UTF-8, to be released with free(). The summary names and describes every
 * skill, for a system prompt. `arguments` are NAME=VALUE or free text, and end with NULL. */
HUTCH_API hutch_status hutch_skills_summary(const hutch_skills *skills, char **text,
                                            hutch_error *err);
HUTCH_API hutch_status hutch_skills_render(const hutch_skills *skills, const char *name,
                                           const char *const *arguments, char **text,
                                           hutch_error *err);
HUTCH_API hutch_status hutch_skills_read_file(const hutch_skills *skills, const char *name,
                                              const char *file, char **text, hutch_error *err);

/* Tools. A toolbox is a sandbox with tools, skills and background jobs. Any number of threads may
 * run tool calls in it at once. */

typedef struct hutch_toolbox hutch_toolbox;
typedef struct hutch_tool_call hutch_tool_call;

typedef struct {
    const char *name, *description;
    const char *input_schema; /* JSON Schema, as text. */
    bool read_only;           /* It changes no file. */
    bool open_world;          /* It can reach the network, or exists to. */
    /* One of the file tools. Those who get calls in an order should keep it among these. */
    bool in_order;
} hutch_tool;

/* Every text is valid UTF-8. */
typedef struct {
    /* For a model to read: the output, then any status, truncation and denials in words. */
    const char *content;
    bool is_error;
    /* One object with content, is_error, metadata, status, exit_code, truncated and denials. */
    const char *json;
    const hutch_image *images;
    size_t image_count;
} hutch_tool_result;

HUTCH_API hutch_status hutch_toolbox_open(const hutch_policy *policy, hutch_toolbox **out,
                                          hutch_error *err);
/* The same for one call of the tool `name`, which then starts sooner. Network rules cannot be added
 * to such a toolbox if it has none. */
HUTCH_API hutch_status hutch_toolbox_open_for(const hutch_policy *policy, const char *name,
                                              hutch_toolbox **out, hutch_error *err);
/* Ends its jobs and its sandbox. No tool call may be running. Accepts NULL. */
HUTCH_API void hutch_toolbox_close(hutch_toolbox *toolbox);
/* Returns NULL past the last. The order is stable. */
HUTCH_API const hutch_tool *hutch_toolbox_tool_at(const hutch_toolbox *toolbox, size_t index);
/* For programs and snippets, which then share the tools' files. The toolbox closes it. */
HUTCH_API hutch_sandbox *hutch_toolbox_sandbox(const hutch_toolbox *toolbox);
HUTCH_API const hutch_skills *hutch_toolbox_skills(const hutch_toolbox *toolbox);
/* Compiles the built-in tools into the installation, so that no first call waits. For builds and
 * installers; it needs write access there. */
HUTCH_API hutch_status hutch_toolbox_precompile(hutch_toolbox *toolbox, hutch_error *err);
/* Tells a model what the policy allows. */
HUTCH_API const char *hutch_toolbox_instructions(const hutch_toolbox *toolbox);

enum { HUTCH_MAX_PARAMETERS_SIZE = 64 << 20 };

/* Copies `name` and `parameters`, a JSON object. A tool call is run once. */
HUTCH_API hutch_status hutch_tool_call_new(const char *name, const char *parameters, size_t size,
                                           hutch_tool_call **out, hutch_error *err);
/* As hutch_call_narrow. */
HUTCH_API hutch_status hutch_tool_call_narrow(hutch_tool_call *call, const hutch_policy *settings,
                                              hutch_error *err);
HUTCH_API void hutch_tool_call_set_pulse(hutch_tool_call *call, hutch_pulse_fn *pulse,
                                         void *context);
/* Safe from any thread and from a signal handler, also before the call has begun. */
HUTCH_API void hutch_tool_call_cancel(hutch_tool_call *call);
HUTCH_API void hutch_tool_call_free(hutch_tool_call *call);
/* Blocks until the tool ends. Bad parameters and failed runs are results with is_error set.
 * HUTCH_INVALID means that there is no such tool; other errors, that Hutch itself failed. */
HUTCH_API hutch_status hutch_toolbox_run(hutch_toolbox *toolbox, hutch_tool_call *call,
                                         hutch_tool_result **out, hutch_error *err);
HUTCH_API void hutch_tool_result_free(hutch_tool_result *result);

/* Live sandboxes: toolboxes that the same user's other processes call into, by name. */

typedef struct hutch_live hutch_live;

/* Runs in one of the library's threads, when a client asks to stop or the sandbox has died, and may
 * run again. It must have another thread call hutch_live_close. */
typedef void hutch_stop_fn(void *context);

/* Takes the name. `kind` is a short word for listings, such as "mcp". */
HUTCH_API hutch_status hutch_live_open(const char *name, const char *kind, hutch_live **out,
                                       hutch_error *err);
/* Starts the threads that serve clients. Takes `toolbox`, also if this fails; the caller may go on
 * using it. */
HUTCH_API hutch_status hutch_live_serve(hutch_live *live, hutch_toolbox *toolbox,
                                        hutch_stop_fn *stop, void *context, hutch_error *err);
/* Cancels the clients' calls, closes the toolbox and gives up the name. Accepts NULL. */
HUTCH_API void hutch_live_close(hutch_live *live);

typedef struct {
    const char *name;
    int pid;
    const char *kind;                  /* NULL if it did not answer; the rest is then empty too. */
    const char *work_dir;              /* NULL if it is private. */
    uint64_t age_seconds, calls, jobs; /* The clients' calls and the background jobs that run. */
} hutch_live_info;

/* What these two get lasts until they return. */
typedef void hutch_live_fn(void *context, const hutch_live_info *info);
typedef void hutch_tool_fn(void *context, const hutch_tool *tool);

/* The clients' side. Running is as hutch_sandbox_run and hutch_toolbox_run. */
HUTCH_API hutch_status hutch_live_run(const char *name, hutch_call *call, hutch_result **out,
                                      hutch_error *err);
HUTCH_API hutch_status hutch_live_run_tool(const char *name, hutch_tool_call *call,
                                           hutch_tool_result **out, hutch_error *err);
HUTCH_API hutch_status hutch_live_list_tools(const char *name, hutch_tool_fn *each, void *context,
                                             hutch_error *err);
/* As hutch_stage_open_file, with the stage of that sandbox. */
HUTCH_API hutch_status hutch_live_open_file(const char *name, const char *path, int *fd,
                                            hutch_error *err);
HUTCH_API hutch_status hutch_live_list(hutch_live_fn *each, void *context, hutch_error *err);
/* Adds the hosts and ports that were given in `more`. Any other setting is an error. */
HUTCH_API hutch_status hutch_live_allow(const char *name, const hutch_policy *more,
                                        hutch_error *err);
/* Returns once the sandbox has ended and its name is free. */
HUTCH_API hutch_status hutch_live_stop(const char *name, hutch_error *err);

/* Stages: the writes to a work dir that a policy's "stage" has held back. */

typedef struct {
    const char *name;
    const char *work_dir; /* NULL if the stage cannot be read. */
    const char *state;    /* "ready", "in use", "interrupted" or "broken" */
    const char *problem;  /* Why it is broken; otherwise NULL. */
    size_t changes, undos;
} hutch_stage_info;

typedef struct {
    const char *name; /* NULL for the only stage of the current directory. */
    /* Files or folders, from the current directory if that is in the work dir, and otherwise from
     * the work dir. Ends with NULL. NULL or none means all. */
    const char *const *paths;
    /* May be NULL. Adds its guards, and lifts them from the paths in its allow_read_write. */
    const hutch_policy *policy;
    bool force; /* Overwrites conflicts, and discards a stage that was interrupted. */
} hutch_stage_request;

/* Paths, patches and all that comes from a repository are a guest's raw bytes. */
typedef struct {
    const char *path;            /* Below the work dir. */
    unsigned old_mode, new_mode; /* As st_mode; zero where there is nothing. */
    const char *patch;           /* In git's format. */
    size_t patch_size, added_lines, removed_lines;
    bool binary;
    bool conflict;       /* The host's file has changed meanwhile. */
    const char *refusal; /* Why it cannot be applied, with the remedy; or NULL. */
} hutch_change;

typedef struct {
    const char *id, *subject;
} hutch_commit;

typedef struct {
    const char *name;
    const char *before, *after; /* NULL where there is none. */
} hutch_value_change;

/* Stands for the changes in one .git folder. */
typedef struct {
    const char *path;
    size_t files;
    const hutch_commit *commits; /* As its reflogs tell. */
    size_t commit_count;
    const hutch_value_change *refs;
    size_t ref_count;
    const hutch_value_change *settings;
    size_t setting_count;
} hutch_repository_changes;

/* What these get lasts until they return. Within a .git folder, only a conflict or a refusal comes
 * as a change too. */
typedef void hutch_stage_fn(void *context, const hutch_stage_info *info);
typedef struct {
    void (*change)(void *context, const hutch_change *change);
    void (*repository)(void *context, const hutch_repository_changes *changes); /* Or NULL. */
    void *context;
} hutch_stage_reader;

/* These two also work while a sandbox has the stage. */
HUTCH_API hutch_status hutch_stage_list(hutch_stage_fn *each, void *context, hutch_error *err);
HUTCH_API hutch_status hutch_stage_diff(const hutch_stage_request *request,
                                        const hutch_stage_reader *reader, hutch_error *err);
/* Opens a file of the host for reading or, if the policy's stage has changed that path, the staged
 * file. The caller closes `fd`. */
HUTCH_API hutch_status hutch_stage_open_file(const hutch_policy *policy, const char *path, int *fd,
                                             hutch_error *err);
/* Applies all that is asked for or, with HUTCH_DENIED, nothing. If an apply was interrupted, it
 * finishes that one instead. `count`, which may be NULL, gets the number of changes. */
HUTCH_API hutch_status hutch_stage_apply(const hutch_stage_request *request, size_t *count,
                                         hutch_error *err);
/* Takes the last apply back, if there is one, and stages its changes again. It takes no paths. */
HUTCH_API hutch_status hutch_stage_undo(const hutch_stage_request *request, size_t *count,
                                        hutch_error *err);
/* With no paths, this removes the stage, and what an undo would need. */
HUTCH_API hutch_status hutch_stage_discard(const hutch_stage_request *request, hutch_error *err);

#ifdef __cplusplus
}
#endif

#endif
