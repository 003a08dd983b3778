#include "jail/init/git_broker.h"

#include "base/scope.h"
#include "base/text.h"
#include "jail/init/git_commit.h"
#include "jail/init/git_sweep.h"
#include "jail/init/guards.h"
#include "jail/init/overlay.h"
#include "jail/init/rename_operand.h"
#include "jail/init/tracee.h"

static bool is_config(const char *name) {
    return text_equal(name, "config") || text_equal(name, "config.worktree");
}

int git_broker_save(struct runner *runner, const struct seccomp_notif *call, int source,
                    const char *old_name, int target, const char *name) {
    SCRATCH_ARENA(arena);
    if (!is_config(name) || !text_equal(old_name, arena_format(&arena, "%s.lock", name)))
        return TRACEE_CONTINUE;
    SCOPED(place_close) struct place git_dir = place_of(&arena, target);
    struct stat info;
    if (git_dir.fd < 0 || !place_is_at(&git_dir, source) || !place_stat(&git_dir, "HEAD", &info))
        return TRACEE_CONTINUE;
    if (guards_keep_git_config(&git_dir.info, name))
        return git_commit_config(runner, (pid_t)call->pid, &git_dir, name);
    if (!overlay_holds(git_dir.host))
        git_sweep_expect_change(&git_dir);
    return TRACEE_CONTINUE;
}

/* To let a call continue is always safe: the mounts refuse what is guarded. */
int git_broker_rename(struct runner *runner, const struct seccomp_notif *call) {
    struct rename_operand from, to;
    if (!rename_operand_read(call, RENAME_TO, &to) || !is_config(to.name) ||
        !rename_operand_read(call, RENAME_FROM, &from))
        return TRACEE_CONTINUE;
    SCOPED(drop_fd) int source = rename_operand_open_folder(call, &from);
    SCOPED(drop_fd) int target = rename_operand_open_folder(call, &to);
    return git_broker_save(runner, call, source, from.name, target, to.name);
}
