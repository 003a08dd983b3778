#include "jail/init/children.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/scope.h"
#include "jail/init/undertaker.h"

static bool add_children(int folder, const char *file, struct arena *arena, pid_list *into) {
    SCOPED(drop_fd) int list = openat(folder, file, O_RDONLY | O_CLOEXEC);
    SCOPED(buffer_free) struct buffer text = {.limit = SIZE_MAX / 2};
    if (list < 0 || !file_read_all(list, &text))
        return false;
    char *at = text.data;
    for (pid_t child; (child = (pid_t)strtol(at, &at, 10)) > 0;)
        LIST_ADD(arena, into, child);
    return !arena->failed;
}

bool children_find(pid_t parent, struct arena *arena, pid_list *into) {
    FOLDER(threads, arena_format(arena, "/proc/%d/task", parent));
    bool found = threads.fd >= 0;
    for (struct dirent *entry; (entry = folder_next(&threads));)
        found &=
            add_children(threads.fd, path_join(arena, entry->d_name, "children"), arena, into) ||
            errno == ENOENT;
    return found;
}

/* Where the list cannot be read, these exit. A runner's exit hands its children to init, and init's
 * exit ends the whole jail. */

void children_list(pid_t parent, struct arena *arena, pid_list *into) {
    if (!children_find(parent, arena, into))
        undertaker_exit();
}

bool children_is_alive(pid_t child) {
    SCOPED(drop_fd) int process = (int)syscall(SYS_pidfd_open, child, 0);
    return process < 0 ? errno != ESRCH : poll(&(struct pollfd){process, POLLIN, 0}, 1, 0) == 0;
}

size_t children_kill(bool (*spare)(pid_t child)) {
    SCRATCH_ARENA(arena);
    pid_list children = {0};
    if (!add_children(AT_FDCWD, "/proc/thread-self/children", &arena, &children))
        undertaker_exit();
    size_t living = 0;
    pid_t own_group = getpgid(0);
    FOR_EACH (listed, children) {
        pid_t child = *listed;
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
