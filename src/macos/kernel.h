/* What only macOS itself can answer. tests/macos stands in for it on Linux. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

struct usage {
    uint64_t memory, threads;
    uint64_t cpu_time; /* With that of the children that it has waited for. */
};

bool kernel_path_of(int fd, char path[PATH_MAX]);
bool kernel_own_program(char path[PATH_MAX]);
/* Fills `into` with records of struct dirent. */
ssize_t kernel_read_folder(int fd, void *into, size_t size);
uint64_t kernel_ram(void);
uint64_t kernel_peak_memory(const struct rusage *usage);

/* Confines this process and its descendants for good. Returns NULL, or why it failed. */
const char *kernel_enter_profile(const char *profile);
/* Whether the process may look up a Mach service. One with no profile may look up any. */
bool kernel_allows_service(pid_t pid, const char *name);
bool kernel_shows_environment(pid_t pid);
size_t kernel_list_processes(pid_t *into, size_t room);
/* Returns false if the process has ended. */
bool kernel_measure(pid_t pid, struct usage *out);
