#include "jail/init/children.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/scope.h"

size_t children_kill(bool (*spare)(pid_t child)) {
    SCOPED(drop_fd) int list = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
    SCOPED(buffer_free) struct buffer text = {.limit = SIZE_MAX / 2};
    /* A runner's exit hands its children to init, and init's exit ends the whole jail. */
    if (list < 0 || !file_read_all(list, &text))
        _exit(1);
    size_t living = 0;
    pid_t own_group = getpgid(0);
    char *at = text.data;
    for (pid_t child; (child = (pid_t)strtol(at, &at, 10)) > 0;) {
        if (spare && spare(child))
            continue;
        siginfo_t ended = {0};
        if (waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
            !ended.si_pid)
            living++;
        pid_t group = getpgid(child);
        if (group > 1 && group != own_group)
            kill(-group, SIGKILL);
        kill(child, SIGKILL);
    }
    return living;
}
