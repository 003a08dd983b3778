/* Starts a jail on two threads, then serves it until the supervisor goes. */
#include <fcntl.h>
#include <net/if.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/message.h"
#include "base/scope.h"
#include "jail/init/calls.h"
#include "jail/init/cgroup.h"
#include "jail/init/git_sweep.h"
#include "jail/init/guards.h"
#include "jail/init/init.h"
#include "jail/init/privileges.h"
#include "jail/init/root.h"
#include "jail/init/session.h"
#include "jail/landlock.h"

#define LATE_NAMESPACES (CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS)

struct init init = {.worker = -1, .component_worker = -1, .cgroup = -1};

/* Landlock forbids mounts, and binds one thread. The main thread enters it, so that all runners
 * share its domain and may use each other's sockets; the builder stays outside to mend guards. */
static struct {
    pthread_t thread;
    sem_t has_job, finished, has_network;
    void (*job)(void);
} builder;

static struct message limits_message, plan_message;

static void wait_for(sem_t *event) {
    while (sem_wait(event) < 0)
        continue;
}

void run_unconfined(void (*job)(void)) {
    builder.job = job;
    sem_post(&builder.has_job);
    wait_for(&builder.finished);
}

static void end_guests(void) {
    kill(-1, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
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
    _exit(1);
}

int must(long result, const char *what) {
    if (result >= 0)
        return (int)result;
    if (errno == EPERM || errno == EACCES || errno == ENOSYS)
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

static void map_user(void) {
    SCOPED(drop_fd) int self = must(open("/proc/self", O_PATH | O_CLOEXEC), "open /proc/self");
    unsigned user = (unsigned)init.limits.user, group = (unsigned)init.limits.group;
    if (!file_print(self, "uid_map", "%u %u 1", user, user) ||
        !file_print(self, "setgroups", "deny") ||
        !file_print(self, "gid_map", "%u %u 1", group, group))
        must(-1, "map the caller into a user namespace");
    must(prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L), "hide init's memory");
}

/* Otherwise /proc/1/task/2/net would describe the host's network. */
static void join_late_namespaces(void) {
    wait_for(&builder.has_network);
    SCOPED(drop_fd) int main_thread = must(syscall(SYS_pidfd_open, 1, 0), "find init");
    must(setns(main_thread, LATE_NAMESPACES), "enter the sandbox's network");
}

static void *build(void *unused) {
    map_user();
    cgroup_create(limits_message.fds[LIMITS_CGROUP]);
    root_begin();
    struct reader from = expect(MESSAGE_PLAN, &plan_message, MESSAGE_MAX_SIZE);
    if (!plan_decode(&from, &init.arena, &init.plan))
        init_fail(HUTCH_SYSTEM, "cannot read the sandbox's plan");
    init.worker = plan_message.fds[PLAN_WORKER];
    init.component_worker = plan_message.fds[PLAN_COMPONENT_WORKER];
    root_complete_rules(plan_message.fds[PLAN_RULESET]);
    sem_post(&builder.finished);
    root_finish();
    guards_start();
    join_late_namespaces();
    sem_post(&builder.finished);
    /* If this fails, the supervisor has gone, and the main thread will see that. */
    message_send(PARENT_SOCKET, MESSAGE_READY, NULL, 0, &init.root, 1);
    root_drop_host();
    for (;;) {
        wait_for(&builder.has_job);
        builder.job();
        sem_post(&builder.finished);
    }
    return unused;
}

/* Left alone, the scheduler would queue the builder behind this thread while the supervisor's
 * core falls idle. */
static void start_builder(void) {
    enum { BUILDER_ID = 2 };
    sem_init(&builder.has_job, 0, 0);
    sem_init(&builder.finished, 0, 0);
    sem_init(&builder.has_network, 0, 0);
    errno = pthread_create(&builder.thread, NULL, build, NULL);
    must(errno ? -1 : 0, "start a thread");
    cpu_set_t all, others;
    if (sched_getaffinity(0, sizeof all, &all) < 0)
        return;
    others = all;
    CPU_CLR(sched_getcpu(), &others);
    if (sched_setaffinity(BUILDER_ID, sizeof others, &others) == 0)
        sched_setaffinity(BUILDER_ID, sizeof all, &all);
}

static void make_late_namespaces(void) {
    must(unshare(LATE_NAMESPACES), "make a network namespace");
    must(sethostname("hutch", strlen("hutch")), "name the sandbox");
    SCOPED(drop_fd) int any = must(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket");
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    must(ioctl(any, SIOCSIFFLAGS, &loopback), "bring up the loopback");
    /* With no address but 127.0.0.1, glibc takes IPv4 to be off and may not resolve localhost. */
    struct ifreq second = {.ifr_name = "lo:1"};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK + 1)}};
    memcpy(&second.ifr_addr, &address, sizeof address);
    must(ioctl(any, SIOCSIFADDR, &second), "bring up the loopback");
}

/* Every signal arrives blocked. The caller may have ignored some, which guests must not inherit. */
static void take_over_signals(void) {
    /* Past libc, which will not touch the signals that it keeps for itself. */
    static const long default_action[4] = {0};
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t));
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, SIGIO);
    sigaddset(&wanted, GUARD_SIGNAL);
    init.signals = must(signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC), "watch for signals");
}

static void start(void) {
    struct reader from = expect(MESSAGE_LIMITS, &limits_message, sizeof init.limits);
    reader_take(&from, &init.limits, sizeof init.limits);
    init.supervisor = limits_message.fds[LIMITS_SUPERVISOR];
    /* A cgroup is the one thing that would be left if init were killed with the caller's group. */
    if (limits_message.fds[LIMITS_CGROUP] >= 0)
        session_leave_caller();
    init.umask = umask(0);
    must(getrlimit(RLIMIT_NOFILE, &init.open_files), "read the limit on open files");
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){init.open_files.rlim_max, init.open_files.rlim_max});

    start_builder();
    make_late_namespaces();
    sem_post(&builder.has_network);
    session_leave_terminal();
    take_over_signals();
    privileges_seal();
    wait_for(&builder.finished);
    must(landlock_enter(plan_message.fds[PLAN_RULESET]) ? 0 : -1, "enter Landlock");
}

/* Then the first runner gets ready while the builder works. Only libc's fork, which a cgroup rules
 * out, keeps it from inheriting a held lock; and that does not know the sanitizers' locks. */
static bool can_fork_beside_builder(void) {
#ifdef __SANITIZE_ADDRESS__
    return false;
#else
    return init.cgroup < 0;
#endif
}

int main(void) {
    if (getpid() != 1) {
        fputs("hutch-init is a part of hutch, and is not run by hand\n", stderr);
        return 2;
    }
    start();
    if (can_fork_beside_builder())
        calls_prepare(&init.limits.first_runner);
    wait_for(&builder.finished);
    git_sweep_start();
    calls_serve();
    end_guests();
    calls_end();
    if (init.cgroup >= 0)
        run_unconfined(cgroup_remove);
    git_sweep_finish();
    _exit(0);
}
