#include "doctor/trial.h"

#include <fcntl.h>
#include <netinet/in.h>

#include "base/error.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/sandbox.h"

#define CONNECT "(exec 3<>/dev/tcp/127.0.0.1/$2)"

static const struct made_file props[] = {
    {"ungranted", "text\n"},
    {"work/empty.wat", "(module (func (export \"_start\")))"},
};

hutch_status ground_prepare(struct ground *ground, hutch_error *err) {
    *ground = (struct ground){.listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    if (ground->listener < 0 || bind(ground->listener, (struct sockaddr *)&address, size) < 0 ||
        listen(ground->listener, SOMAXCONN) < 0 ||
        getsockname(ground->listener, (struct sockaddr *)&address, &size) < 0)
        return error_set(err, HUTCH_SYSTEM, "cannot listen on the loopback: %m; bring it up");
    ground->port = ntohs(address.sin_port);

    char name[] = "/tmp/hutch-doctor-XXXXXX";
    ground->folder = mkdtemp(name) ? arena_text(&ground->arena, name) : NULL;
    bool made = ground->folder && mkdir(path_join(&ground->arena, name, "work"), 0700) == 0;
    for (size_t i = 0; made && i < COUNT(props); i++)
        made = file_create(AT_FDCWD, path_join(&ground->arena, name, props[i].path), &props[i]);
    return made ? HUTCH_OK
                : error_set(err, HUTCH_SYSTEM, "cannot write in /tmp: %m; make it writable");
}

void ground_clear(struct ground *ground) {
    if (ground->folder)
        folder_remove(AT_FDCWD, ground->folder);
    drop_fd(&ground->listener);
    arena_free(&ground->arena);
}

static void drop_policy(hutch_policy **policy) {
    hutch_policy_free(*policy);
}
static void drop_call(hutch_call **call) {
    hutch_call_free(*call);
}
static void drop_result(hutch_result **result) {
    hutch_result_free(*result);
}
static void drop_sandbox(hutch_sandbox **sandbox) {
    hutch_sandbox_close(*sandbox);
}

/* Runs `argv` under the default policy and one more setting. It must succeed, or print why not. */
static hutch_status attempt(struct ground *ground, const char *key, const char *value,
                            const char *const *argv, struct trial *out, hutch_error *err) {
    SCOPED(drop_policy) hutch_policy *policy = hutch_policy_new();
    SCOPED(drop_call) hutch_call *call = NULL;
    SCOPED(drop_sandbox) hutch_sandbox *sandbox = NULL;
    SCOPED(drop_result) hutch_result *result = NULL;
    if (!policy)
        return error_no_memory(err);
    TRY(hutch_policy_set(policy, "work_dir", path_join(&ground->arena, ground->folder, "work"),
                         err));
    TRY(hutch_policy_set(policy, "timeout", "60s", err));
    TRY(hutch_policy_set(policy, key, value, err));
    TRY(hutch_call_new(argv, &call, err));
    TRY(hutch_sandbox_open_for(policy, call, &sandbox, err));
    TRY(hutch_sandbox_run(sandbox, call, &result, err));
    *out = (struct trial){result->isolation.unenforced, sandbox->jail.means};
    const char *said = result->message    ? result->message
                       : result->out.size ? result->out.data
                                          : result->err.data;
    return result->exit_code
               ? error_set(err, HUTCH_UNSUPPORTED, "%.*s", (int)strcspn(said, "\n"), said)
               : HUTCH_OK;
}

static hutch_status attempt_script(struct ground *ground, const char *key, const char *value,
                                   const char *script, struct trial *out, hutch_error *err) {
    const char *port = arena_format(&ground->arena, "%d", ground->port);
    return attempt(ground, key, value,
                   (const char *const[]){"bash", "-c", script, "bash", ground->folder, port, NULL},
                   out, err);
}

hutch_status trial_of_enforcer(struct ground *ground, const char *enforcer, struct trial *out,
                               hutch_error *err) {
    static const char confined[] =
        "fail() { echo \"a guest $1; do not use this enforcer, and report the fault\"; exit 1; }\n"
        "echo >granted || fail 'could not write in its work dir'\n"
        "read -r <\"$1/ungranted\" && fail 'read a file that was not granted'\n"
        "echo >\"$1/new\" && fail 'wrote outside its work dir'\n"
        "chmod 600 \"$1/ungranted\" && fail 'changed the mode of a file that was not "
        "granted'\n" CONNECT " && fail 'reached a listener of the host'\n"
        "exit 0";
    return attempt_script(ground, "enforcer", enforcer,
                          text_equal(enforcer, "subprocess") ? "true" : confined, out, err);
}

hutch_status trial_of_wasm(struct ground *ground, hutch_error *err) {
    return attempt(ground, "cache_dir", path_join(&ground->arena, ground->folder, "cache"),
                   (const char *const[]){"./empty.wat", NULL}, &(struct trial){0}, err);
}

hutch_status trial_of_network(struct ground *ground, hutch_error *err) {
    return attempt_script(ground, "allowed_outbound_hosts",
                          arena_format(&ground->arena, "tcp://localhost:%d", ground->port), CONNECT,
                          &(struct trial){0}, err);
}

hutch_status trial_of_stage(struct ground *ground, hutch_error *err) {
    const char *name = path_name(ground->folder);
    hutch_status status =
        attempt_script(ground, "stage", name, "echo >staged", &(struct trial){0}, err);
    hutch_stage_discard(&(hutch_stage_request){.name = name, .force = true}, NULL);
    return status;
}
