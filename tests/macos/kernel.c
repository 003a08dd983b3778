/* Stands in for macOS, so that the rest of the macOS build can run on Linux. */
#include "macos/kernel.h"

#include <sys/sysinfo.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"

bool kernel_path_of(int fd, char path[PATH_MAX]) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return realpath(link, path);
}

bool kernel_own_program(char path[PATH_MAX]) {
    return realpath("/proc/self/exe", path);
}

ssize_t kernel_read_folder(int fd, void *into, size_t size) {
    return (getdents64)(fd, into, size);
}

uint64_t kernel_ram(void) {
    struct sysinfo machine = {0};
    sysinfo(&machine);
    return (uint64_t)machine.totalram * machine.mem_unit;
}

uint64_t kernel_peak_memory(const struct rusage *usage) {
    return (uint64_t)usage->ru_maxrss << 10;
}

size_t kernel_list_processes(pid_t *into, size_t room) {
    size_t count = 0;
    FOLDER(proc, "/proc");
    for (struct dirent *entry; count < room && (entry = folder_next(&proc));)
        count += (into[count] = (pid_t)strtol(entry->d_name, NULL, 10)) > 0;
    return count;
}

bool kernel_measure(pid_t pid, struct usage *out) {
    enum { STATE = 3, USER_TIME = 14, THREADS = 20, PAGES = 24 };
    char path[32], text[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    char *at = file_read_small(AT_FDCWD, path, text, sizeof text) ? strrchr(text, ')') : NULL;
    if (!at || at[2] == 'Z')
        return false;
    uint64_t fields[PAGES + 1], *times = fields + USER_TIME;
    at += strlen(") R");
    for (size_t i = STATE + 1; i <= PAGES; i++)
        fields[i] = strtoull(at, &at, 10);
    *out = (struct usage){fields[PAGES] * (uint64_t)getpagesize(), fields[THREADS],
                          (times[0] + times[1] + times[2] + times[3]) * 10 * MILLISECOND};
    return true;
}
