/* Builds a jail of namespaces, on two threads. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/scope.h"
#include "jail/init/calls.h"
#include "jail/init/guards.h"
#include "jail/init/init.h"
#include "jail/init/loopback.h"
#include "jail/init/privileges.h"
#include "jail/init/root.h"
#include "jail/init/session.h"
#include "jail/init/setup.h"
#include "jail/landlock.h"

#define LATE_NAMESPACES (CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS)

/* Landlock forbids mounts, and binds one thread. The main thread enters it, so that all runners
 * share its domain and may use each other's sockets; the builder stays outside to mend guards. */
static struct {
    pthread_t thread;
    sem_t has_job, finished, has_network;
    void (*job)(void);
    int cgroup_parent, ruleset;
} builder;

static void wait_for(sem_t *event) {
    while (sem_wait(event) < 0)
        continue;
}

void setup_run_on_builder(void (*job)(void)) {
    builder.job = job;
    sem_post(&builder.has_job);
    wait_for(&builder.finished);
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
    cgroup_create(builder.cgroup_parent);
    root_begin();
    builder.ruleset = setup_receive_plan();
    root_complete_rules(builder.ruleset);
    sem_post(&builder.finished);
    root_finish();
    guards_start();
    join_late_namespaces();
    sem_post(&builder.finished);
    setup_announce();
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
    loopback_bring_up();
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

void setup_namespaces(int cgroup_parent) {
    /* A cgroup is the one thing that would be left if init were killed with the caller's group. */
    if (cgroup_parent >= 0)
        session_leave_caller();
    builder.cgroup_parent = cgroup_parent;
    start_builder();
    make_late_namespaces();
    sem_post(&builder.has_network);
    session_leave_terminal();
    setup_take_over_signals();
    privileges_seal();
    wait_for(&builder.finished);
    must(landlock_enter(builder.ruleset) ? 0 : -1, "enter Landlock");
    if (can_fork_beside_builder())
        calls_prepare(&init.limits.first_runner);
    wait_for(&builder.finished);
}
