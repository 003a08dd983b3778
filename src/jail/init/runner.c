#include "jail/init/runner.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/message.h"
#include "base/scheduler.h"
#include "base/scope.h"
#include "jail/init/init.h"
#include "jail/init/native.h"
#include "jail/init/privileges.h"
#include "jail/init/resident.h"
#include "jail/init/session.h"
#include "jail/init/undertaker.h"
#include "jail/landlock.h"
#include "jail/request.h"

/* Room for the engine's and the WASI host's own frames, beyond a guest's. */
enum { WORKER_STACK = 4 << 20 };
enum { COMPONENT_DESCRIPTORS = 4096 };

static void require(bool succeeded, const char *what) {
    if (succeeded)
        return;
    char detail[256];
    snprintf(detail, sizeof detail, "cannot %s: %m", what);
    runner_send_note(NOTE_DETAIL, detail);
    runner_send_report(&(struct call_report){.outcome = HUTCH_ERROR});
    _exit(1);
}

/* Keeps the socket and these two, and fills the places of stdout and stderr. */
static void close_inherited(int socket, int first, int second) {
    if (dup2(socket, PARENT_SOCKET) < 0)
        _exit(1);
    unsigned from = PARENT_SOCKET + 1;
    int kept[] = {first < second ? first : second, first < second ? second : first};
    for (size_t i = 0; i < COUNT(kept); i++) {
        if (kept[i] < (int)from)
            continue;
        if (kept[i] > (int)from)
            require(syscall(SYS_close_range, from, kept[i] - 1, 0) == 0, "close descriptors");
        from = (unsigned)kept[i] + 1;
    }
    require(syscall(SYS_close_range, from, UINT_MAX, 0) == 0, "close descriptors");
    require(open("/dev/null", O_RDWR) == STDOUT_FILENO && dup(STDOUT_FILENO) == STDERR_FILENO,
            "open /dev/null");
}

static void lower_limit(int resource, uint64_t value) {
    struct rlimit limit;
    require(getrlimit(resource, &limit) == 0, "read a limit");
    if (limit.rlim_max > value)
        limit.rlim_max = value;
    if (limit.rlim_cur > value || resource == RLIMIT_CORE)
        limit.rlim_cur = limit.rlim_max;
    require(setrlimit(resource, &limit) == 0, "set a limit");
}

static void set_limits(const struct runner_spec *spec) {
    umask(init.umask);
    lower_limit(RLIMIT_FSIZE, spec->file_size);
    /* Exactly 1 also keeps a crash from starting the host's core dump handler. */
    lower_limit(RLIMIT_CORE, 1);
    if (init.cgroup >= 0)
        return;
    /* Init's threads and a runner count too. */
    if (init_has_own_root() && !init.has_pid_limit && init.limits.processes != UINT64_MAX)
        lower_limit(RLIMIT_NPROC,
                    init.limits.processes + (init.limits.kind == JAIL_NAMESPACES ? 3 : 2));
    if (init.limits.small_pages)
        require(prctl(PR_SET_THP_DISABLE, 1L, 0L, 0L, 0L) == 0, "turn huge pages off");
}

static void drop_privileges(const struct runner_spec *spec) {
    SCOPED(drop_fd) int listener = -1;
    require(init.limits.kind == JAIL_SUBPROCESS || privileges_drop(spec, &listener),
            "load the seccomp filter");
    if (runner_has_listener(spec))
        require(message_send(PARENT_SOCKET, MESSAGE_LISTENER, NULL, 0, &listener, 1), "reach init");
}

static _Noreturn void become_worker(const struct runner_spec *spec, int program) {
    bool for_components = spec->kind == RUNNER_COMPONENT;
    /* The host of modules counts descriptors itself. */
    if (for_components)
        lower_limit(RLIMIT_NOFILE, COMPONENT_DESCRIPTORS);
    struct rlimit stack;
    require(getrlimit(RLIMIT_STACK, &stack) == 0, "read a limit");
    stack.rlim_cur = spec->stack + WORKER_STACK;
    require(setrlimit(RLIMIT_STACK, &stack) == 0, "get that much stack; lower --max-stack");
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    scheduler_set_slice(0);
    bool needs_own_layer = spec->read_only && init.limits.kind == JAIL_NAMESPACES;
    int layer = needs_own_layer ? landlock_read_only_ruleset(init.landlock_abi) : init.divider;
    require(init.limits.kind == JAIL_SUBPROCESS || landlock_enter(layer), "confine a worker");
    drop_privileges(spec);
    char *const argv[] = {for_components ? "hutch-component" : "hutch-wasm", NULL};
    syscall(SYS_execveat, program, "", argv, (char *const[]){NULL}, AT_EMPTY_PATH);
    require(false, for_components ? "run hutch-component" : "run hutch-wasm");
    _exit(1);
}

void runner_main(const struct runner_spec *spec, int socket) {
    bool native = spec->kind == RUNNER_NATIVE;
    bool has_undertaker = native && !init_has_own_root();
    int at_death_of_init = has_undertaker ? SIGCONT : SIGKILL;
    /* It may have been forked while init's root was still the host's. */
    if (init.limits.kind == JAIL_NAMESPACES
            ? fchdir(init.root) < 0 || chroot(".") < 0 || chdir("/") < 0
            : prctl(PR_SET_PDEATHSIG, (long)at_death_of_init, 0L, 0L, 0L) < 0)
        _exit(1);
    int worker = spec->kind == RUNNER_COMPONENT ? init.component_worker : init.worker;
    close_inherited(socket, init.divider, native ? -1 : worker);
    session_start_runner();
    set_limits(spec);
    if (!native)
        become_worker(spec, worker);

    /* Orphans come back here, so a call's whole tree stays under its runner. */
    require(prctl(PR_SET_CHILD_SUBREAPER, 1L, 0L, 0L, 0L) == 0, "adopt orphans");
    require(setrlimit(RLIMIT_NOFILE, &init.open_files) == 0, "set a limit");
    require(!has_undertaker || undertaker_start(), "start a thread");
    drop_privileges(spec);
    if (spec->resident.id)
        resident_serve(&spec->resident);
    else
        native_serve();
    undertaker_exit();
}
