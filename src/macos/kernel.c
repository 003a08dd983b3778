#include "macos/kernel.h"

#include <libproc.h>
#include <mach-o/dyld.h>
#include <mach/mach_time.h>
#include <sys/sysctl.h>

/* libSystem exports these without a public header. */
int sandbox_init_with_parameters(const char *profile, uint64_t flags, const char *const *parameters,
                                 char **complaint);
int sandbox_check(pid_t pid, const char *operation, int filter, ...);
ssize_t __getdirentries64(int fd, void *into, size_t size, off_t *position);
extern const int SANDBOX_CHECK_NO_REPORT;
enum { SANDBOX_FILTER_GLOBAL_NAME = 2 };

bool kernel_path_of(int fd, char path[PATH_MAX]) {
    return fcntl(fd, F_GETPATH, path) == 0;
}

bool kernel_own_program(char path[PATH_MAX]) {
    char as_started[PATH_MAX];
    return _NSGetExecutablePath(as_started, &(uint32_t){sizeof as_started}) == 0 &&
           realpath(as_started, path);
}

ssize_t kernel_read_folder(int fd, void *into, size_t size) {
    return __getdirentries64(fd, into, size, &(off_t){0});
}

uint64_t kernel_ram(void) {
    uint64_t size = 0;
    sysctlbyname("hw.memsize", &size, &(size_t){sizeof size}, NULL, 0);
    return size;
}

uint64_t kernel_peak_memory(const struct rusage *usage) {
    return (uint64_t)usage->ru_maxrss;
}

const char *kernel_enter_profile(const char *profile) {
    char *complaint = NULL;
    if (sandbox_init_with_parameters(profile, 0, (const char *const[]){NULL}, &complaint) == 0)
        return NULL;
    return complaint ? complaint : strerror(errno);
}

bool kernel_allows_service(pid_t pid, const char *name) {
    return !sandbox_check(pid, "mach-lookup", SANDBOX_FILTER_GLOBAL_NAME | SANDBOX_CHECK_NO_REPORT,
                          name);
}

bool kernel_shows_environment(pid_t pid) {
    static char room[ARG_MAX];
    return sysctl((int[]){CTL_KERN, KERN_PROCARGS2, pid}, 3, room, &(size_t){sizeof room}, NULL,
                  0) == 0;
}

size_t kernel_list_processes(pid_t *into, size_t room) {
    int count = proc_listallpids(into, (int)(room * sizeof *into));
    return count < 0 ? 0 : (size_t)count;
}

bool kernel_measure(pid_t pid, struct usage *out) {
    struct proc_taskinfo task;
    struct rusage_info_v2 used;
    mach_timebase_info_data_t tick;
    if (proc_pidinfo(pid, PROC_PIDTASKINFO, 0, &task, sizeof task) != sizeof task ||
        proc_pid_rusage(pid, RUSAGE_INFO_V2, (rusage_info_t *)&used) < 0 ||
        mach_timebase_info(&tick))
        return false;
    uint64_t ticks = used.ri_user_time + used.ri_system_time + used.ri_child_user_time +
                     used.ri_child_system_time;
    *out = (struct usage){used.ri_phys_footprint, (uint64_t)task.pti_threadnum,
                          ticks * tick.numer / tick.denom};
    return true;
}
