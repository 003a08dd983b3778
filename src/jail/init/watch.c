#include "jail/init/watch.h"

#include <errno.h>
#include <signal.h>
#include <sys/shm.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "jail/init/cell.h"
#include "jail/init/census.h"
#include "jail/init/forks.h"
#include "jail/init/init.h"
#include "jail/init/session.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define LESS(a, b) ((a) > (b) ? (a) - (b) : 0)

#define SHORTEST_PAUSE MILLISECOND
#define LONGEST_PAUSE (100 * MILLISECOND)
#define TIME_PER_FORK (100 * MICROSECOND)
/* After files have filled the memory, the next call still gets this much, to remove them. */
#define ROOM_TO_CLEAN_UP (UINT64_C(16) << 20)

enum { BYTES_PER_NANOSECOND = 16, CORES_ASSUMED = 16, FEW_PROCESSES = 4 };

static struct census census, earlier;

static struct {
    uint64_t next_sample;
    uint64_t memory, tasks; /* As last sampled. */
    uint64_t counted_twice; /* By how much the quick sum was too high, when last checked. */
    uint64_t next_exact_check;
    uint64_t stored_at_kill;
} watch = {.next_sample = NEVER};

struct tally {
    uint64_t memory, tasks, cpu_time;
};

uint64_t watch_tmpfs_capacity(void) {
    uint64_t limit = init.limits.memory;
    if (limit == UINT64_MAX)
        return 0;
    return init.cgroup >= 0 ? limit - MIN(ROOM_TO_CLEAN_UP, limit / 2)
                            : limit + ROOM_TO_CLEAN_UP / 2;
}

static bool samples_memory(void) {
    return init.cgroup < 0 && init.limits.memory != UINT64_MAX;
}

static uint64_t stored_on(const struct statfs *tmpfs) {
    return (uint64_t)(tmpfs->f_blocks - tmpfs->f_bfree) * (uint64_t)tmpfs->f_bsize +
           (uint64_t)(tmpfs->f_files - tmpfs->f_ffree) * TMPFS_FILE_COST;
}

static uint64_t stored_memory(void) {
    struct statfs root = {0}, devices = {0}, cell = {0};
    struct shm_info sysv = {0};
    if (!init_has_own_root())
        return 0;
    fstatfs(init.root, &root);
    if (init.limits.kind == JAIL_BUBBLEWRAP)
        statfs(PRIVATE_SHM, &devices);
    if (cell_files() >= 0)
        fstatfs(cell_files(), &cell);
    syscall(SYS_shmctl, 0, SHM_INFO, &sysv);
    return stored_on(&root) + stored_on(&devices) + stored_on(&cell) +
           (sysv.shm_rss + sysv.shm_swp) * (uint64_t)getpagesize();
}

static uint64_t memory_allowed(void) {
    uint64_t limit = init.limits.memory;
    return watch.stored_at_kill ? MAX(limit, watch.stored_at_kill + MIN(ROOM_TO_CLEAN_UP, limit))
                                : limit;
}

static void take_census(bool with_times) {
    struct census oldest = earlier;
    earlier = census;
    census = oldest;
    census_take(&census, with_times);
}

/* A native runner is Hutch's own; a worker is the guest. */
static struct tally tally_of(const struct runner *runner) {
    struct tally tally = {0};
    FOR_EACH (process, census) {
        if (process->top != runner->pid)
            continue;
        tally.cpu_time += process->reaped_time;
        if (process->pid == runner->pid && runner->spec.kind == RUNNER_NATIVE)
            continue;
        tally.cpu_time += process->own_time;
        tally.memory += process->own_memory + process->shared_memory;
        tally.tasks += process->threads;
    }
    tally.cpu_time = LESS(tally.cpu_time, runner->cpu_before);
    return tally;
}

/* A parent that ignores SIGCHLD never inherits its children's time, so that is also summed here
 * as it is spent. Both sums can only be too low. */
static void count_cpu_time(struct runner *runner, struct tally tally) {
    FOR_EACH (process, census) {
        const struct process *before = census_find(&earlier, process->pid);
        if (process->top == runner->pid && process->pid != runner->pid)
            runner->call.cpu_time_seen += LESS(process->own_time, before ? before->own_time : 0);
    }
    runner->call.cpu_time = MAX(runner->call.cpu_time, tally.cpu_time);
    runner->call.cpu_time = MAX(runner->call.cpu_time, runner->call.cpu_time_seen);
}

static bool is_watched(const struct runner *runner) {
    return runner_is_busy(runner) && !runner->ending;
}

static bool any_cpu_limit(void) {
    for (size_t i = 0; i < runners.count; i++)
        if (is_watched(runners.at[i]) && runners.at[i]->call.cpu_limit != UINT64_MAX)
            return true;
    return false;
}

/* Ending a call must not disturb the census that a sample is working with. */
void watch_kill_tree(struct runner *runner) {
    static struct census fresh;
    census_take(&fresh, true);
    uint64_t cpu_time = 0;
    FOR_EACH (process, fresh) {
        if (process->top != runner->pid)
            continue;
        kill(process->pid, SIGKILL);
        cpu_time += process->own_time + process->reaped_time;
    }
    runner->call.cpu_time = MAX(runner->call.cpu_time, LESS(cpu_time, runner->cpu_before));
}

/* Stops every process, and counts them as they stand. `earlier` says which were stopped before. */
static void freeze(void) {
    census_signal_all(SIGSTOP);
    take_census(any_cpu_limit());
}

static void thaw(void) {
    bool any_was_stopped = false;
    FOR_EACH (process, earlier)
        any_was_stopped |= process->stopped;
    if (!any_was_stopped)
        census_signal_all(SIGCONT);
    FOR_EACH (process, census) {
        const struct process *before = census_find(&earlier, process->pid);
        if (any_was_stopped && !(before && before->stopped))
            kill(process->pid, SIGCONT);
    }
}

void watch_kill_strays(void) {
    take_census(any_cpu_limit());
    freeze();
    FOR_EACH (process, census) {
        const struct runner *runner = runner_find(process->top);
        if (process->top && (!runner || runner->ending))
            kill(process->pid, SIGKILL);
    }
    thaw();
}

/* The call that has the most, by memory or by tasks. */
static struct runner *greediest(bool by_tasks) {
    struct runner *found = NULL;
    uint64_t most = 0;
    for (size_t i = 0; i < runners.count; i++) {
        if (!is_watched(runners.at[i]))
            continue;
        struct tally tally = tally_of(runners.at[i]);
        uint64_t has = by_tasks ? tally.tasks : tally.memory;
        if (!found || has > most) {
            found = runners.at[i];
            most = has;
        }
    }
    return found;
}

/* What is under a dead runner is about to be freed, and must not cost another call its life. */
static bool counts_for_memory(const struct process *process) {
    const struct runner *runner = runner_find(process->top);
    return !process->top || (runner && !runner->ending);
}

static uint64_t quick_sum(uint64_t *largest) {
    uint64_t sum = 0;
    FOR_EACH (process, census) {
        if (counts_for_memory(process)) {
            sum += process->own_memory + process->shared_memory;
            *largest = MAX(*largest, process->own_memory);
        }
    }
    return sum;
}

static uint64_t exact_sum(void) {
    uint64_t start = clock_now(), sum = 0, largest = 0;
    FOR_EACH (process, census)
        if (counts_for_memory(process))
            sum += process_exact_memory(process);
    uint64_t quick = quick_sum(&largest), now = clock_now();
    watch.counted_twice = LESS(quick, sum);
    watch.next_exact_check = now + 10 * (now - start);
    return sum;
}

static void relieve_memory(uint64_t stored) {
    struct runner *victim = greediest(false);
    uint64_t idle = 0;
    FOR_EACH (process, census) {
        const struct runner *runner = runner_find(process->top);
        idle += runner && runner_is_spare(runner) ? process->own_memory : 0;
    }
    if (idle)
        runners_end_idle();
    if (!victim || watch.memory - MIN(idle, watch.memory) <= memory_allowed())
        return;
    victim->call.peak_memory = watch.memory;
    runner_end(victim, HUTCH_MEMORY, 0);
    watch.stored_at_kill = MIN(stored, watch_tmpfs_capacity());
    watch.counted_twice = 0;
}

/* The quick sum counts a page once for each process that shares it, so it alone kills nobody,
 * unless one process is too large by itself. */
static void check_memory(void) {
    uint64_t stored = stored_memory(), largest = 0, quick = stored + quick_sum(&largest);
    watch.stored_at_kill = MIN(watch.stored_at_kill, stored);
    uint64_t allowed = memory_allowed();
    if (quick <= allowed || stored + largest > allowed)
        watch.counted_twice = 0;
    watch.memory = LESS(quick, watch.counted_twice);
    if (quick <= allowed)
        return;
    if (stored + largest > allowed) {
        relieve_memory(stored);
        return;
    }
    /* Writing to forked pages raises the exact sum and not the quick one. */
    if (watch.memory <= allowed && clock_now() >= watch.next_exact_check)
        watch.memory = stored + exact_sum();
    if (watch.memory <= allowed)
        return;
    /* Many processes would outrun the slow count, but a stop can cut a guest's system call short.
     */
    bool stops = census.count > FEW_PROCESSES;
    if (stops)
        freeze();
    stored = stored_memory();
    watch.memory = stored + exact_sum();
    if (watch.memory > allowed)
        relieve_memory(stored);
    if (stops)
        thaw();
}

/* The kernel refuses forks at the limit, and tells nobody. Where init answers forks in its place,
 * threads can pass the limit. */
static void check_tasks(void) {
    uint64_t tasks = 0;
    FOR_EACH (process, census)
        tasks += process->threads;
    watch.tasks = LESS(tasks, 1);
    uint64_t limit = init.limits.processes;
    struct runner *runner =
        init.cgroup < 0 && watch.tasks >= MAX(limit, 2) ? greediest(true) : NULL;
    if (!runner)
        return;
    call_note_once(runner, NOTE_PROCESS_LIMIT);
    if (watch.tasks > limit && forks_are_counted())
        runner_end(runner, HUTCH_SIGNALED, SIGKILL);
}

static uint64_t pause_before_next_sample(void) {
    uint64_t pause = LONGEST_PAUSE;
    if (samples_memory())
        pause = MIN(pause, LESS(memory_allowed(), watch.memory) / BYTES_PER_NANOSECOND);
    if (init.cgroup < 0 && LESS(init.limits.processes, watch.tasks) < pause / TIME_PER_FORK)
        pause = LESS(init.limits.processes, watch.tasks) * TIME_PER_FORK;
    for (size_t i = 0; i < runners.count; i++) {
        const struct call *call = &runners.at[i]->call;
        if (is_watched(runners.at[i]))
            pause = MIN(pause, LESS(call->cpu_limit, call->cpu_time) / CORES_ASSUMED);
    }
    return MAX(pause, SHORTEST_PAUSE);
}

static void sample(void) {
    bool with_times = any_cpu_limit();
    take_census(with_times);
    for (size_t i = 0; i < runners.count; i++) {
        struct runner *runner = runners.at[i];
        if (!is_watched(runner) || runner->call.cpu_limit == UINT64_MAX)
            continue;
        count_cpu_time(runner, tally_of(runner));
        if (runner->call.cpu_time >= runner->call.cpu_limit)
            runner_interrupt(runner, HUTCH_CPU);
    }
    if (samples_memory())
        check_memory();
    check_tasks();
    for (size_t i = 0; i < runners.count; i++) {
        struct runner *runner = runners.at[i];
        if (is_watched(runner))
            runner->call.peak_memory =
                MAX(runner->call.peak_memory, LESS(tally_of(runner).memory, watch.counted_twice));
    }
}

uint64_t watch_tick(void) {
    if (watch.next_sample == NEVER || clock_now() < watch.next_sample)
        return watch.next_sample;
    session_leave_caller();
    sample();
    watch.next_sample = NEVER;
    for (size_t i = 0; i < runners.count && watch.next_sample == NEVER; i++)
        if (runner_is_busy(runners.at[i]))
            watch.next_sample = clock_now() + pause_before_next_sample();
    return watch.next_sample;
}

void watch_begin_call(struct runner *runner) {
    runner->call.events_before = cgroup_read_events();
    /* A worker's own account of its time is not to be trusted with a limit. */
    struct process worker = {.pid = runner->pid};
    if (runner->call.cpu_limit != UINT64_MAX && runner->spec.kind != RUNNER_NATIVE &&
        process_read_times(&worker))
        runner->cpu_before = MIN(runner->cpu_before, worker.own_time);
    /* What a resident has used so far belongs to earlier calls. */
    if (runner->call.cpu_limit != UINT64_MAX && runner->spec.resident.id)
        take_census(true);
    uint64_t soonest = clock_now() + pause_before_next_sample();
    watch.next_sample = MIN(watch.next_sample, soonest);
}

void watch_judge_call(struct runner *runner, struct call_report *report) {
    struct call *call = &runner->call;
    report->cpu_time = MAX(report->cpu_time, call->cpu_time);
    report->peak_memory = MAX(report->peak_memory, call->peak_memory);
    bool failed = report->outcome != HUTCH_EXITED || report->code != 0;

    struct cgroup_events events = cgroup_read_events();
    if (events.memory_kills > call->events_before.memory_kills) {
        if (failed && report->outcome <= HUTCH_SIGNALED)
            report->outcome = HUTCH_MEMORY;
        else
            call_note_once(runner, NOTE_MEMORY_LIMIT);
    }
    bool could_not_fork =
        report->outcome == HUTCH_ERROR && report->failure == FAILED_EXEC && report->code == EAGAIN;
    bool left_it_full = report->leftovers + runners.count >= init.limits.processes &&
                        runner->spec.kind == RUNNER_NATIVE && (failed || report->leftovers);
    if (events.refused_forks > call->events_before.refused_forks || could_not_fork ||
        (init.cgroup < 0 && left_it_full))
        call_note_once(runner, NOTE_PROCESS_LIMIT);

    /* A cell's files take a while to be freed, and meanwhile a cgroup would charge the next job. */
    if (cells_are_used() && init.cgroup >= 0 && stored_memory() > init.limits.memory / 64)
        report->is_spent = true;

    /* A program may fill the tmpfs and give up between two samples. */
    if (failed && report->outcome == HUTCH_EXITED && init.limits.memory != UINT64_MAX) {
        uint64_t stored = stored_memory();
        if (stored >= MIN(init.limits.memory, watch_tmpfs_capacity())) {
            call_note_once(runner, NOTE_MEMORY_LIMIT);
            watch.stored_at_kill = MIN(stored, watch_tmpfs_capacity());
        }
    }
}
