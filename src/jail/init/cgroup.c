#include "jail/init/cgroup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scope.h"
#include "jail/init/init.h"

static struct {
    int parent, memory_events, pids_events;
    char name[32];
} made;

static bool set_limits(int dir) {
    uint64_t memory = init.limits.memory, processes = init.limits.processes;
    if (memory != UINT64_MAX && (!file_print(dir, "memory.max", "%" PRIu64, memory) ||
                                 (!file_print(dir, "memory.swap.max", "0") && errno != ENOENT)))
        return false;
    return processes >= HIGHEST_PID_MAX || file_print(dir, "pids.max", "%" PRIu64, processes + 1);
}

void cgroup_create(int parent) {
    if (parent < 0)
        return;
    made.parent = parent;
    snprintf(made.name, sizeof made.name, "hutch-%" PRIx64, clock_now());
    if (mkdirat(parent, made.name, 0755) < 0)
        return;
    /* Opened now, since Landlock will not let the main thread do it. */
    int dir = must(openat(parent, made.name, O_PATH | O_CLOEXEC), "open the cgroup");
    made.memory_events = openat(dir, "memory.events", O_RDONLY | O_CLOEXEC);
    made.pids_events = openat(dir, "pids.events", O_RDONLY | O_CLOEXEC);
    if (made.memory_events >= 0 && made.pids_events >= 0 && set_limits(dir))
        init.cgroup = dir;
    else
        unlinkat(parent, made.name, AT_REMOVEDIR);
}

void cgroup_remove(void) {
    if (init.cgroup >= 0)
        unlinkat(made.parent, made.name, AT_REMOVEDIR);
}

/* Moving a process that exists already would wait for an RCU grace period. */
pid_t cgroup_fork(void) {
    if (init.cgroup < 0)
        return fork();
    struct clone_args arguments = {
        .flags = CLONE_INTO_CGROUP,
        .exit_signal = SIGCHLD,
        .cgroup = (uint64_t)init.cgroup,
    };
    return (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
}

static uint64_t read_count(int events, const char *key) {
    char text[256] = "\n";
    if (pread(events, text + 1, sizeof text - 2, 0) < 0)
        return 0;
    const char *line = strstr(text, key);
    return line ? strtoull(line + strlen(key), NULL, 10) : 0;
}

struct cgroup_events cgroup_read_events(void) {
    if (init.cgroup < 0)
        return (struct cgroup_events){0};
    return (struct cgroup_events){read_count(made.memory_events, "\noom_kill "),
                                  read_count(made.pids_events, "\nmax ")};
}
