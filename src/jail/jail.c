#include "jail/jail.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "base/error.h"
#include "base/file.h"
#include "base/message.h"
#include "base/scope.h"
#include "jail/bubblewrap.h"
#include "jail/delegation.h"
#include "jail/landlock.h"
#include "jail/launch.h"
#include "jail/plan.h"

static hutch_status send_limits(const struct jail *jail, const struct limits *limits,
                                const struct runner_spec *first_runner, const char *own_root,
                                hutch_error *err) {
    struct jail_limits sent = {
        .kind = jail->enforcer->kind,
        .user = geteuid(),
        .group = getegid(),
        .memory = limits->memory,
        .processes = limits->processes,
        .small_pages = limits->memory < half_of_ram(),
        .first_runner = *first_runner,
    };
    stpcpy(sent.own_root, own_root);
    /* A child that the embedder forks may hold the socket open, so init watches this process too.
     */
    SCOPED(drop_fd) int self = (int)syscall(SYS_pidfd_open, getpid(), 0);
    SCOPED(drop_fd) int cgroup = self < 0 ? -1 : delegated_cgroup_open();
    int fds[] = {[LIMITS_SUPERVISOR] = self, [LIMITS_CGROUP] = cgroup};
    if (self < 0 ||
        !message_send(jail->control, MESSAGE_LIMITS, &sent, sizeof sent, fds, cgroup < 0 ? 1 : 2))
        return error_set(err, HUTCH_SYSTEM, "cannot start a sandbox: %m");
    return HUTCH_OK;
}

uint64_t half_of_ram(void) {
    struct sysinfo machine = {0};
    sysinfo(&machine);
    return (uint64_t)machine.totalram * machine.mem_unit >> 21 << 20;
}

static hutch_status launch(struct jail *jail, const char *program_dir, const struct view *view,
                           hutch_error *err) {
    SCOPED(drop_fd) int far_end = take_fd(&jail->far_end);
    return jail->enforcer->launch(program_dir, view, far_end, jail, err);
}

hutch_status jail_start(struct jail *jail, const struct enforcer *enforcer, const char *program_dir,
                        const struct limits *limits, const struct runner_spec *first_runner,
                        const char *own_root, hutch_error *err) {
    *jail = (struct jail){
        .control = -1,
        .process = -1,
        .root = -1,
        .far_end = -1,
        .complaints = -1,
        .landlock_abi = landlock_abi(),
        .enforcer = enforcer,
        .owner = getpid(),
    };
    if (jail->landlock_abi < 0 && error_is_shortage(errno))
        return error_set(err, HUTCH_SYSTEM, "cannot start a sandbox: %m");
    if (jail->landlock_abi < LANDLOCK_OLDEST_ABI && enforcer->kind != JAIL_SUBPROCESS)
        return error_set(err, HUTCH_UNSUPPORTED,
                         "this kernel's Landlock is missing, switched off or too old; use Linux "
                         "5.19 or later, with landlock in its lsm= list and not blocked by a "
                         "container");
    if (enforcer->kind == JAIL_BUBBLEWRAP && !bubblewrap_find())
        return error_set(err, HUTCH_UNSUPPORTED, "there is no /usr/bin/bwrap; install bubblewrap");
    int ends[2];
    if (!message_channel(ends, 0))
        return error_set(err, HUTCH_SYSTEM, "cannot start a sandbox: %m");
    jail->control = ends[0];
    jail->far_end = ends[1];
    TRY(send_limits(jail, limits, first_runner, own_root, err));
    return enforcer->needs_view ? HUTCH_OK : launch(jail, program_dir, NULL, err);
}

/* Landlock's rules name inodes, so those made here on the host hold through init's mounts. */
static bool allow_path(const struct jail *jail, int ruleset, const char *path, bool writable) {
    SCOPED(drop_fd) int fd = file_open(AT_FDCWD, path, O_PATH, RESOLVE_NO_SYMLINKS);
    struct stat info;
    return fd >= 0 && fstat(fd, &info) == 0 &&
           landlock_allow(ruleset, jail->landlock_abi, fd, info.st_mode,
                          writable ? LANDLOCK_WRITE : LANDLOCK_READ);
}

/* In a root of the jail's own, init's rule for /etc covers that folder's entries. */
static hutch_status add_rules(const struct jail *jail, int ruleset, const struct view *view,
                              hutch_error *err) {
    FOR_EACH (grant, view->grants)
        if ((grant->origin != GRANT_ETC || view_shares_root(view)) &&
            !allow_path(jail, ruleset, grant->host, grant->writable))
            return error_set(err, HUTCH_SYSTEM, "cannot grant %s: %m", grant->host);
    return HUTCH_OK;
}

/* `*worker` becomes the program, which the jail may now run, or -1 if it is not installed. */
static hutch_status allow_worker(const struct jail *jail, int ruleset, const char *dir,
                                 const char *name, int *worker, hutch_error *err) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", dir, name);
    *worker = open(path, O_PATH | O_CLOEXEC);
    if (*worker < 0 ? error_is_shortage(errno)
                    : ruleset >= 0 && !landlock_allow(ruleset, jail->landlock_abi, *worker, S_IFREG,
                                                      LANDLOCK_READ))
        return error_set(err, HUTCH_SYSTEM, "cannot grant %s: %m", path);
    return HUTCH_OK;
}

static hutch_status send_plan(struct jail *jail, const char *program_dir, const struct view *view,
                              hutch_error *err) {
    enum jail_kind kind = jail->enforcer->kind;
    SCOPED(drop_fd) int ruleset = -1;
    if (kind != JAIL_SUBPROCESS) {
        ruleset = (jail_has_deputy(kind) ? landlock_scoped_ruleset
                                         : landlock_closed_ruleset)(jail->landlock_abi);
        if (ruleset < 0)
            return error_set(err, HUTCH_SYSTEM, "cannot make a Landlock ruleset: %m");
        TRY(add_rules(jail, ruleset, view, err));
    }

    SCOPED(drop_fd) int worker = -1;
    SCOPED(drop_fd) int component_worker = -1;
    TRY(allow_worker(jail, ruleset, program_dir, "hutch-wasm", &worker, err));
    if (worker >= 0)
        TRY(allow_worker(jail, ruleset, program_dir, "hutch-component", &component_worker, err));
    jail->has_worker = worker >= 0;
    jail->has_component_worker = component_worker >= 0;

    SCOPED(buffer_free) struct buffer plan = {.limit = MESSAGE_MAX_SIZE};
    plan_encode(view, &plan);
    if (plan.failed && errno == ENOMEM)
        return error_no_memory(err);
    if (plan.failed)
        return error_set(err, HUTCH_LIMIT, "the policy grants or guards too many paths");
    int fds[] = {[PLAN_RULESET] = ruleset < 0 ? jail->process : ruleset, /* Any will do. */
                 [PLAN_WORKER] = worker,
                 [PLAN_COMPONENT_WORKER] = component_worker};
    if (!message_send(jail->control, MESSAGE_PLAN, plan.data, plan.length, fds,
                      1 + jail->has_worker + jail->has_component_worker) &&
        errno != EPIPE && errno != ECONNRESET)
        return error_set(err, HUTCH_SYSTEM, "cannot start a sandbox: %m");
    return HUTCH_OK;
}

static hutch_status relay_failure(const struct jail *jail, const struct message *message,
                                  hutch_error *err) {
    hutch_error cause;
    struct reader from = message_reader(message);
    reader_take(&from, &cause, sizeof cause);
    char said[512] = "";
    if (jail->root < 0 && message->type != MESSAGE_FAILED &&
        pread(jail->complaints, said, sizeof said - 1, 0) > 0)
        return error_set(err, HUTCH_UNSUPPORTED, "%.*s", (int)strcspn(said, "\n"), said);
    if (message->type != MESSAGE_FAILED || from.failed || cause.kind == HUTCH_OK)
        return error_set(err, HUTCH_SYSTEM, "the sandbox has ended: its init was killed");
    return error_set(err, cause.kind, "%.*s", (int)sizeof cause.message - 1, cause.message);
}

/* `reply` is left with what init says besides. */
static hutch_status await_folder(const struct jail *jail, struct message *reply, int *folder,
                                 hutch_error *err) {
    struct pollfd ends[] = {{jail->control, POLLIN, 0}, {jail->process, POLLIN, 0}};
    while (jail->enforcer->kind == JAIL_BUBBLEWRAP && !ends[0].revents)
        if (poll(ends, COUNT(ends), -1) > 0 && !ends[0].revents)
            return jail_explain_end(jail, err);
    if (!message_receive(jail->control, reply) && errno != EPIPE)
        return error_set(err, HUTCH_SYSTEM, "cannot start a sandbox: %m");
    if (reply->type != MESSAGE_READY)
        return relay_failure(jail, reply, err);
    *folder = take_fd(&reply->fds[0]);
    return HUTCH_OK;
}

hutch_status jail_open_cell(const struct jail *jail, int *work_dir, hutch_error *err) {
    if (!message_send(jail->control, MESSAGE_CELL, NULL, 0, NULL, 0))
        return error_set(err, HUTCH_SYSTEM, "cannot reach the sandbox: %m");
    SCOPED(message_free) struct message reply = message_new(sizeof(hutch_error));
    return await_folder(jail, &reply, work_dir, err);
}

hutch_status jail_furnish(struct jail *jail, const char *program_dir, const struct view *view,
                          hutch_error *err) {
    jail->unenforced = jail->enforcer->gaps(jail, view);
    if (jail->enforcer->needs_view)
        TRY(launch(jail, program_dir, view, err));
    TRY(send_plan(jail, program_dir, view, err));
    SCOPED(message_free) struct message reply = message_new(sizeof(hutch_error));
    TRY(await_folder(jail, &reply, &jail->root, err));
    struct reader from = message_reader(&reply);
    reader_take(&from, &jail->means, sizeof jail->means);
    return HUTCH_OK;
}

hutch_status jail_explain_end(const struct jail *jail, hutch_error *err) {
    SCOPED(message_free) struct message last = message_new(sizeof(hutch_error));
    /* If it was bwrap that died, init has not yet ended, and would say nothing. */
    shutdown(jail->control, SHUT_RDWR);
    message_peek(jail->control, &last);
    return relay_failure(jail, &last, err);
}

void jail_stop(struct jail *jail) {
    /* A forked copy of the handle must not end its parent's sandbox. */
    if (jail->control >= 0 && jail->owner == getpid())
        shutdown(jail->control, SHUT_RDWR);
    drop_fd(&jail->control);
    drop_fd(&jail->root);
    drop_fd(&jail->far_end);
    drop_fd(&jail->complaints);
    launch_await_end(&jail->process);
}
