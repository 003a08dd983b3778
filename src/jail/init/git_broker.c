#include "jail/init/git_broker.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/scope.h"
#include "base/text.h"
#include "jail/init/git_commit.h"
#include "jail/init/git_sweep.h"
#include "jail/init/guards.h"
#include "jail/init/init.h"
#include "jail/init/tracee.h"

/* A copy of one of the call's paths, cut in two. */
struct operand {
    int start; /* The guest's descriptor. */
    const char *folder, *name;
    char text[PATH_MAX];
};

enum side { FROM, TO };

static bool read_operand(const struct seccomp_notif *call, enum side side, struct operand *into) {
    bool has_starts = call->data.nr == SYS_renameat;
    const __u64 *arguments = &call->data.args[has_starts ? 2 * side : side];
    char *text = into->text;
    into->start = has_starts ? (int)arguments[0] : AT_FDCWD;
    if (!tracee_read_text(call, arguments[has_starts], text, sizeof into->text))
        return false;
    char *slash = strrchr(text, '/');
    into->name = slash ? slash + 1 : text;
    into->folder = ".";
    if (slash) {
        *slash = '\0';
        into->folder = *text ? text : "/";
    }
    return true;
}

/* /proc/self would be init here, so its links are not followed. */
static int open_folder(const struct seccomp_notif *call, const struct operand *operand) {
    char link[48];
    if (operand->start == AT_FDCWD)
        snprintf(link, sizeof link, "%u/cwd", call->pid);
    else
        snprintf(link, sizeof link, "%u/fd/%d", call->pid, operand->start);
    SCOPED(drop_fd) int start = openat(init.proc, link, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return file_open(start, operand->folder, O_PATH | O_DIRECTORY, RESOLVE_NO_MAGICLINKS);
}

static int save_config(struct runner *runner, const struct seccomp_notif *call,
                       const struct operand *from, const struct operand *to) {
    SCRATCH_ARENA(arena);
    if (!text_equal(from->name, arena_format(&arena, "%s.lock", to->name)))
        return TRACEE_CONTINUE;
    SCOPED(drop_fd) int source = open_folder(call, from);
    SCOPED(drop_fd) int target = open_folder(call, to);
    SCOPED(place_close) struct place git_dir = place_of(&arena, target);
    struct stat info;
    if (git_dir.fd < 0 || !place_is_at(&git_dir, source) || !place_stat(&git_dir, "HEAD", &info))
        return TRACEE_CONTINUE;
    if (guards_keep_git_config(&git_dir.info, to->name))
        return git_commit_config(runner, (pid_t)call->pid, &git_dir, to->name);
    git_sweep_expect_change(&git_dir);
    return TRACEE_CONTINUE;
}

/* To let a call continue is always safe: the mounts refuse what is guarded. */
int git_broker_rename(struct runner *runner, const struct seccomp_notif *call) {
    struct operand from, to;
    bool saves_config = read_operand(call, TO, &to) &&
                        (text_equal(to.name, "config") || text_equal(to.name, "config.worktree"));
    return saves_config && read_operand(call, FROM, &from) ? save_config(runner, call, &from, &to)
                                                           : TRACEE_CONTINUE;
}
