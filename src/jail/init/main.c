/* Sets a jail up, then serves it until the supervisor goes. */
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/message.h"
#include "base/scope.h"
#include "jail/init/calls.h"
#include "jail/init/census.h"
#include "jail/init/git_sweep.h"
#include "jail/init/guards.h"
#include "jail/init/init.h"
#include "jail/init/setup.h"
#include "jail/landlock.h"

struct init init = {.divider = -1, .worker = -1, .component_worker = -1, .cgroup = -1};

void run_unconfined(void (*job)(void)) {
    if (init.limits.kind == JAIL_NAMESPACES)
        setup_run_on_builder(job);
    else
        job();
}

/* Where no one call kills them all, some may have been born meanwhile. */
static void end_guests(void) {
    siginfo_t any;
    for (pid_t reaped = waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT | __WALL);
         reaped >= 0;) {
        census_signal_all(SIGKILL);
        reaped = waitpid(-1, NULL, __WALL);
        while (reaped > 0)
            reaped = waitpid(-1, NULL, __WALL | (init.can_signal_all ? 0 : WNOHANG));
    }
}

void init_fail(hutch_status kind, const char *format, ...) {
    hutch_error error = {.kind = kind};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    message_send(PARENT_SOCKET, MESSAGE_FAILED, &error, sizeof error, NULL, 0);
    end_guests();
    git_sweep_finish();
    cgroup_remove();
    setup_remove_own_root();
    _exit(1);
}

int must(long result, const char *what) {
    if (result >= 0)
        return (int)result;
    if (init.limits.kind == JAIL_NAMESPACES &&
        (errno == EPERM || errno == EACCES || errno == ENOSYS))
        init_fail(HUTCH_UNSUPPORTED,
                  "cannot %s: %m; a security module or container keeps Hutch from using "
                  "namespaces (on Ubuntu, the sysctl kernel.apparmor_restrict_unprivileged_userns)",
                  what);
    init_fail(HUTCH_SYSTEM, "cannot %s: %m", what);
}

void *must_resize(void *items, size_t count, size_t item_size) {
    void *resized = reallocarray(items, count ? count : 1, item_size);
    if (!resized)
        init_fail(HUTCH_SYSTEM, "the sandbox's init is out of memory");
    return resized;
}

static struct reader expect(enum message_type type, struct message *into, size_t max_size) {
    *into = message_new(max_size);
    if (!message_receive(PARENT_SOCKET, into) || into->type != type)
        init_fail(HUTCH_SYSTEM, "cannot hear from the supervisor: %m");
    return message_reader(into);
}

int setup_receive_plan(void) {
    static struct message message;
    struct reader from = expect(MESSAGE_PLAN, &message, MESSAGE_MAX_SIZE);
    bool is_decoded = plan_decode(&from, &init.arena, &init.plan);
    must_be_whole(&init.arena);
    if (!is_decoded)
        init_fail(HUTCH_SYSTEM, "cannot read the sandbox's plan");
    init.worker = message.fds[PLAN_WORKER];
    init.component_worker = message.fds[PLAN_COMPONENT_WORKER];
    return message.fds[PLAN_RULESET];
}

/* Every signal arrives blocked. The caller may have ignored some, which guests must not inherit. */
void setup_take_over_signals(void) {
    /* Past libc, which will not touch the signals that it keeps for itself. */
    static const long default_action[4] = {0};
    for (int number = 1; number < NSIG; number++)
        must_not_run_out(syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t)),
                         "reset a signal");
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, SIGIO);
    sigaddset(&wanted, GUARD_SIGNAL);
    init.signals = must(signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC), "watch for signals");
}

/* If the supervisor has gone, the main thread will see that. */
void setup_announce(void) {
    struct jail_means means = {init.cgroup >= 0, init.has_pid_limit};
    bool sent = message_send(PARENT_SOCKET, MESSAGE_READY, &means, sizeof means, &init.root, 1);
    must_not_run_out(sent ? 0 : -1, "reach the supervisor");
}

static bool start(void) {
    static struct message message;
    message = message_new(sizeof init.limits);
    if (!message_receive(PARENT_SOCKET, &message))
        return false;
    struct reader from = message_reader(&message);
    reader_take(&from, &init.limits, sizeof init.limits);
    init.pid = getpid();
    if (from.failed || (init_has_own_root() && init.pid != 1))
        return false;
    init.can_signal_all = init_has_own_root();
    init.landlock_abi = must_not_run_out(landlock_abi(), "ask for Landlock");
    init.supervisor = message.fds[LIMITS_SUPERVISOR];
    init.umask = umask(0);
    must(getrlimit(RLIMIT_NOFILE, &init.open_files), "read the limit on open files");
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){init.open_files.rlim_max, init.open_files.rlim_max});
    (init.limits.kind == JAIL_NAMESPACES ? setup_namespaces
                                         : setup_without_mounts)(message.fds[LIMITS_CGROUP]);
    return true;
}

int main(void) {
    if (!start()) {
        fputs("hutch-init is a part of hutch, and is not run by hand\n", stderr);
        return 2;
    }
    git_sweep_start();
    calls_serve();
    /* Init may have taken the core from a supervisor that is exiting, for which somebody waits. */
    sched_yield();
    end_guests();
    calls_end();
    if (init.cgroup >= 0)
        run_unconfined(cgroup_remove);
    git_sweep_finish();
    setup_remove_own_root();
    _exit(0);
}
