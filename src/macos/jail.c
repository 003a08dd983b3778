/* jail/jail.h on macOS: starts init, and hands it the rules of the Seatbelt profile. */
#include "jail/jail.h"

#include <spawn.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/message.h"
#include "base/path.h"
#include "base/scope.h"
#include "jail/plan.h"
#include "macos/kernel.h"
#include "macos/profile.h"
#include "macos/protocol.h"

uint64_t half_of_ram(void) {
    return kernel_ram() >> 21 << 20;
}

/* Returns zero or an errno. Init closes the other descriptors itself. */
static int spawn_init(const char *program, int socket, int lifeline, pid_t *pid) {
    /* Either may have the number that the other is to get. */
    SCOPED(drop_fd) int high_socket =
        fcntl(socket, F_DUPFD_CLOEXEC, LIFELINE + 1);
    SCOPED(drop_fd) int high_lifeline = fcntl(lifeline, F_DUPFD_CLOEXEC, LIFELINE + 1);
    posix_spawn_file_actions_t actions;
    if (high_socket < 0 || high_lifeline < 0 || (errno = posix_spawn_file_actions_init(&actions)))
        return errno;
    posix_spawn_file_actions_adddup2(&actions, high_socket, PARENT_SOCKET);
    posix_spawn_file_actions_adddup2(&actions, high_lifeline, LIFELINE);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    int failure = posix_spawn(pid, program, &actions, NULL, (char *const[]){"hutch-init", NULL},
                              (char *const[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

hutch_status jail_start(struct jail *jail, const struct enforcer *enforcer, const char *program_dir,
                        const struct limits *limits,
                        __attribute__((unused)) const struct runner_spec *first_runner,
                        const char *own_root, hutch_error *err) {
    *jail = (struct jail){
        .control = -1, .process = -1, .root = -1, .enforcer = enforcer, .owner = getpid()};
    int control[2] = {-1, -1}, lifeline[2] = {-1, -1};
    bool is_ready = message_channel(control, 0) && pipe2(lifeline, O_CLOEXEC) == 0;
    SCOPED(drop_fd) int far_control = control[1];
    SCOPED(drop_fd) int far_lifeline = lifeline[1];
    jail->control = control[0];
    jail->process = lifeline[0];
    struct jail_limits sent = {enforcer->kind, .memory = limits->memory,
                               .processes = limits->processes};
    stpcpy(sent.own_root, own_root);
    if (!is_ready || !message_send(jail->control, MESSAGE_LIMITS, &sent, sizeof sent, NULL, 0))
        return error_set(err, HUTCH_SYSTEM, "cannot start a sandbox: %m; run fewer at once");
    SCRATCH_ARENA(arena);
    const char *program = path_join(&arena, program_dir, "hutch-init");
    errno = spawn_init(program, far_control, far_lifeline, &jail->pid);
    if (!errno)
        return HUTCH_OK;
    jail->pid = 0;
    return error_set(err, HUTCH_SYSTEM, "cannot run %s: %m; it must lie beside the hutch program",
                     program);
}

static hutch_status check_grants(const struct view *view, hutch_error *err) {
    FOR_EACH (grant, view->grants)
        if (path_below(DATA_VOLUME, grant->host))
            return error_set(err, HUTCH_INVALID,
                             "cannot grant %s (%s); name it without " DATA_VOLUME, grant->host,
                             grant->rule);
    return HUTCH_OK;
}

static hutch_status send_plan(struct jail *jail, const char *program_dir, const struct view *view,
                              hutch_error *err) {
    SCRATCH_ARENA(arena);
    SCOPED(buffer_free) struct buffer plan = {.limit = MESSAGE_MAX_SIZE};
    struct profile_rules rules = profile_rules_of(view, &arena);
    const char *worker = path_join(&arena, program_dir, "hutch-wasm");
    jail->has_worker = access(worker, X_OK) == 0;
    plan_encode(view, &plan);
    buffer_put_text(&plan, rules.reading);
    buffer_put_text(&plan, rules.writing);
    buffer_put_text(&plan, worker);
    if (plan.failed || arena.failed)
        return error_set(err, HUTCH_LIMIT, "the policy grants or guards too many paths");
    if (!message_send(jail->control, MESSAGE_PLAN, plan.data, plan.length, NULL, 0) &&
        errno != EPIPE)
        return error_set(err, HUTCH_SYSTEM, "cannot start a sandbox: %m");
    return HUTCH_OK;
}

/* Returns HUTCH_OK if init says that it is ready. */
static hutch_status hear_init(const struct jail *jail, hutch_error *err) {
    SCOPED(message_free) struct message said = message_new(sizeof(hutch_error));
    if (message_receive(jail->control, &said) && said.type == MESSAGE_READY)
        return HUTCH_OK;
    hutch_error cause;
    struct reader from = message_reader(&said);
    reader_take(&from, &cause, sizeof cause);
    if (from.failed)
        return error_set(err, HUTCH_SYSTEM, "the sandbox has ended: its init was killed");
    return error_set(err, cause.kind, "%s", cause.message);
}

hutch_status jail_furnish(struct jail *jail, const char *program_dir, const struct view *view,
                          hutch_error *err) {
    jail->unenforced = jail->enforcer->gaps(jail, view);
    TRY(check_grants(view, err));
    TRY(send_plan(jail, program_dir, view, err));
    TRY(hear_init(jail, err));
    jail->root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return jail->root < 0 ? error_set(err, HUTCH_SYSTEM, "cannot open /: %m") : HUTCH_OK;
}

hutch_status jail_explain_end(const struct jail *jail, hutch_error *err) {
    return hear_init(jail, err);
}

void jail_stop(struct jail *jail) {
    /* A forked copy of the handle must not end its parent's sandbox. */
    if (jail->pid && jail->owner == getpid()) {
        shutdown(jail->control, SHUT_RDWR);
        while (waitpid(jail->pid, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    jail->pid = 0;
    drop_fd(&jail->control);
    drop_fd(&jail->process);
    drop_fd(&jail->root);
}
