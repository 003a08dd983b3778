#include "jail/init/deputy/proc.h"

#include <stdlib.h>

#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "jail/init/census.h"
#include "jail/init/init.h"

static const char *const of_the_machine[] = {
    "cgroups", "cpuinfo", "diskstats", "filesystems", "loadavg", "meminfo",
    "stat",    "swaps",   "sys",       "uptime",      "version", "vmstat",
};

/* What `ps` needs. The rest takes the right to trace, which ends at a call's own processes. */
static const char *const of_other_calls[] = {"cmdline", "comm", "stat", "statm", "status"};

static bool is_under_any(const char *const *names, size_t count, const char *path) {
    for (size_t i = 0; i < count; i++)
        if (path_below(names[i], path))
            return true;
    return false;
}

bool proc_is_readable(const struct plea *plea, const char *path) {
    char *file;
    pid_t pid = (pid_t)strtol(path, &file, 10);
    if (!pid)
        return !*path || is_under_any(of_the_machine, COUNT(of_the_machine), path);
    pid_t top = census_top_of(pid);
    if (text_starts(file, "/task/"))
        file += strlen("/task/") + strcspn(file + strlen("/task/"), "/");
    file += *file == '/';
    if (top == plea->runner->pid && (pid != top || (pid_t)plea->call.pid == top))
        return init_has_own_root() || !path_below("net", file);
    return top && (!*file || is_under_any(of_other_calls, COUNT(of_other_calls), file));
}

bool proc_may_hold(const char *path) {
    return strstr(path, "proc/") || path_below("self", path) ||
           path[strspn(path, "0123456789")] == '/' ||
           is_under_any(of_the_machine, COUNT(of_the_machine), path) ||
           is_under_any(of_other_calls, COUNT(of_other_calls), path);
}
