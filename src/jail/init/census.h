/* A count of the jail's processes, from its /proc. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct process {
    pid_t pid, parent;
    pid_t thread; /* One that still has the process's memory. */
    pid_t top;    /* Its ancestor just under init, which may be itself; zero if that was missed. */
    bool stopped;
    bool at_work; /* Running, waiting for a core, or waiting for the disk. */
    uint64_t threads;
    uint64_t own_memory; /* Anonymous pages and page tables. Forked pages count in each sharer. */
    uint64_t shared_memory;         /* Mapped pages of tmpfs, SysV and shared anonymous memory. */
    uint64_t own_time, reaped_time; /* CPU time, if it was asked for. */
};

/* Ordered by process id. Init is left out. */
struct census {
    struct process *at;
    size_t count, capacity;
};

void census_take(struct census *census, bool with_times);
/* From now on, init's child `top` and all under it count as being under `other`. */
void census_count_with(pid_t top, pid_t other);
struct process *census_find(const struct census *census, pid_t pid);
/* A thread's `top`, without a census; zero if it is not the jail's. */
pid_t census_top_of(pid_t pid);
/* To every process of the jail but init. Only with `init.can_signal_all` is none missed. */
void census_signal_all(int signal_number);
bool process_read_times(struct process *process);
/* Its fair share of the memory that no file holds. Far slower than a census. */
uint64_t process_exact_memory(const struct process *process);
