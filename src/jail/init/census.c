#include "jail/init/census.h"

#include <ctype.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/scope.h"
#include "base/text.h"
#include "jail/init/children.h"
#include "jail/init/init.h"

#define CLOCK_TICK (10 * MILLISECOND)

static struct {
    pid_t top, by;
} adopted;

struct proc_path {
    char text[64];
};

static struct proc_path thread_file(const struct process *process, const char *name) {
    struct proc_path path;
    if (process->thread == process->pid)
        snprintf(path.text, sizeof path.text, "/proc/%d/%s", process->pid, name);
    else
        snprintf(path.text, sizeof path.text, "/proc/%d/task/%d/%s", process->pid, process->thread,
                 name);
    return path;
}

/* The kernel escapes line breaks in a process's name, so a key at a line's start is genuine. */
static uint64_t field(const char *text, const char *key) {
    const char *line = strstr(text, key);
    return line ? strtoull(line + strlen(key), NULL, 10) : 0;
}

/* Returns whether this thread has memory. */
static bool read_status(struct process *process) {
    static char text[64 << 10]; /* A long list of groups comes before the numbers. */
    if (!file_read_small(AT_FDCWD, thread_file(process, "status").text, text, sizeof text))
        return false;
    process->parent = (pid_t)field(text, "\nPPid:");
    process->stopped = strstr(text, "\nState:\tT") != NULL;
    process->at_work = strstr(text, "\nState:\tR") || strstr(text, "\nState:\tD");
    process->threads = field(text, "\nThreads:");
    const char *memory = strstr(text, "\nRssAnon:");
    if (!memory)
        return false;
    process->own_memory =
        (field(memory, "\nRssAnon:") + field(memory, "\nVmPTE:") + field(memory, "\nVmSwap:"))
        << 10;
    process->shared_memory = field(memory, "\nRssShmem:") << 10;
    return true;
}

/* A process whose first thread has ended reads as empty, so its other threads are asked. */
static void read_process(struct process *process) {
    if (read_status(process) || process->threads < 2)
        return;
    FOLDER(threads, thread_file(process, "task").text);
    for (struct dirent *entry; (entry = folder_next(&threads));) {
        process->thread = (pid_t)strtol(entry->d_name, NULL, 10);
        if (read_status(process))
            return;
    }
}

bool process_read_times(struct process *process) {
    enum { FIELDS_BEFORE_TIMES = 12 };
    char text[1024];
    struct process whole = {.pid = process->pid, .thread = process->pid};
    file_read_small(AT_FDCWD, thread_file(&whole, "stat").text, text, sizeof text);
    char *at = strrchr(text, ')');
    for (int i = 0; at && i < FIELDS_BEFORE_TIMES; i++)
        at = strchr(at + 1, ' ');
    if (!at)
        return false;
    uint64_t ticks[4];
    for (size_t i = 0; i < COUNT(ticks); i++)
        ticks[i] = strtoull(at, &at, 10);
    /* Ticks would miss a process that lives for less than one. */
    clockid_t clock;
    process->own_time = clock_getcpuclockid(process->pid, &clock)
                            ? (ticks[0] + ticks[1]) * CLOCK_TICK
                            : clock_read(clock);
    process->reaped_time = (ticks[2] + ticks[3]) * CLOCK_TICK;
    return true;
}

static int by_pid(const void *left, const void *right) {
    return ((const struct process *)left)->pid - ((const struct process *)right)->pid;
}

struct process *census_find(const struct census *census, pid_t pid) {
    struct process wanted = {.pid = pid};
    return census->count ? bsearch(&wanted, census->at, census->count, sizeof wanted, by_pid)
                         : NULL;
}

void census_count_with(pid_t top, pid_t other) {
    adopted.top = top;
    adopted.by = other;
}

/* The bound is for a loop, which a reused id can make in a census that took some time. */
static pid_t top_of(const struct census *census, const struct process *process) {
    for (size_t steps = 0; process && steps < census->count; steps++) {
        if (process->pid == adopted.top)
            return adopted.by;
        if (process->top || process->parent == init.pid)
            return process->top ? process->top : process->pid;
        process = census_find(census, process->parent);
    }
    return 0;
}

static void count(struct census *census, pid_t pid, bool with_times) {
    struct process process = {.pid = pid, .thread = pid};
    read_process(&process);
    if (!process.parent || (with_times && !process_read_times(&process)))
        return;
    /* A runner's undertaker is no guest's. */
    if (!init_has_own_root() && process.parent == init.pid && process.threads > 1)
        process.threads--;
    if (census->count == census->capacity) {
        census->capacity = census->capacity * 2 + 16;
        census->at = must_resize(census->at, census->capacity, sizeof process);
    }
    census->at[census->count++] = process;
}

static void count_all(struct census *census, bool with_times) {
    enum { FIRST_PROCESS_OFFSET = 256 }; /* Skips the files that come before the processes. */
    FOLDER(proc, "/proc");
    must(proc.fd, "count the sandbox's processes");
    lseek(proc.fd, FIRST_PROCESS_OFFSET, SEEK_SET);
    for (struct dirent *entry; (entry = folder_next(&proc));) {
        pid_t pid =
            isdigit((unsigned char)*entry->d_name) ? (pid_t)strtol(entry->d_name, NULL, 10) : 0;
        if (pid > 1)
            count(census, pid, with_times);
    }
}

/* Among the host's processes, the jail's are those under init. The bound is for a tree that grows
 * as fast as it is walked. */
static void count_descendants(struct census *census, bool with_times) {
    SCRATCH_ARENA(arena);
    pid_list found = {0};
    children_find(init.pid, &arena, &found);
    for (size_t i = 0; i < found.count && i < HIGHEST_PID_MAX; i++) {
        count(census, found.at[i], with_times);
        children_find(found.at[i], &arena, &found);
    }
    if (census->count)
        qsort(census->at, census->count, sizeof *census->at, by_pid);
    /* One whose parent died meanwhile can be found twice. */
    size_t kept = 0;
    for (size_t i = 0; i < census->count; i++)
        if (!kept || census->at[i].pid != census->at[kept - 1].pid)
            census->at[kept++] = census->at[i];
    census->count = kept;
}

void census_take(struct census *census, bool with_times) {
    census->count = 0;
    (init_has_own_root() ? count_all : count_descendants)(census, with_times);
    for (size_t i = 0; i < census->count; i++)
        census->at[i].top = top_of(census, &census->at[i]);
}

pid_t census_top_of(pid_t pid) {
    for (int steps = 0; pid > 1 && steps < HIGHEST_PID_MAX; steps++) {
        char path[32], status[512];
        snprintf(path, sizeof path, "/proc/%d/status", pid);
        file_read_small(AT_FDCWD, path, status, sizeof status);
        pid_t parent = (pid_t)field(status, "\nPPid:");
        if (parent == init.pid)
            return (pid_t)field(status, "\nTgid:");
        pid = parent;
    }
    return 0;
}

void census_signal_all(int signal_number) {
    static struct census census;
    if (init.can_signal_all) {
        kill(-1, signal_number);
        return;
    }
    census_take(&census, false);
    FOR_EACH (process, census)
        kill(process->pid, signal_number);
}

/* Pages of tmpfs and SysV memory are counted where they are stored, so only these are left. */
static uint64_t shared_anonymous_memory(const struct process *process) {
    FILE *maps = fopen(thread_file(process, "smaps").text, "re");
    if (!maps)
        return process->shared_memory;
    uint64_t total = 0;
    bool counts = false;
    SCOPED(drop_text) char *line = NULL;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) {
        if (!isupper((unsigned char)*line))
            counts = strstr(line, " /dev/zero (deleted)") || strstr(line, " [anon_shmem:");
        else if (counts && text_starts(line, "Pss:"))
            total += field(line, "Pss:") << 10;
    }
    fclose(maps);
    return total;
}

uint64_t process_exact_memory(const struct process *process) {
    /* Between vfork and exec, a child's memory is its parent's. */
    if (syscall(SYS_kcmp, process->thread, process->parent, KCMP_VM, 0, 0) == 0)
        return 0;
    char rollup[2048], status[4096];
    if (!file_read_small(AT_FDCWD, thread_file(process, "smaps_rollup").text, rollup,
                         sizeof rollup))
        return errno == ENOENT || errno == ESRCH ? 0 : process->own_memory + process->shared_memory;
    file_read_small(AT_FDCWD, thread_file(process, "status").text, status, sizeof status);
    uint64_t own =
        field(rollup, "\nPss_Anon:") + field(rollup, "\nSwapPss:") + field(status, "\nVmPTE:");
    return (own << 10) + (field(rollup, "\nPss_Shmem:") ? shared_anonymous_memory(process) : 0);
}
