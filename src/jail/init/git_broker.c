#include "jail/init/git_broker.h"

#include "base/scope.h"
#include "base/text.h"
#include "jail/init/git_commit.h"
#include "jail/init/git_sweep.h"
#include "jail/init/guards.h"
#include "jail/init/overlay.h"
#include "jail/init/rename_operand.h"
#include "jail/init/tracee.h"

static int save_config(struct runner *runner, const struct seccomp_notif *call,
                       const struct rename_operand *from, const struct rename_operand *to) {
    SCRATCH_ARENA(arena);
    if (!text_equal(from->name, arena_format(&arena, "%s.lock", to->name)))
        return TRACEE_CONTINUE;
    SCOPED(drop_fd) int source = rename_operand_open_folder(call, from);
    SCOPED(drop_fd) int target = rename_operand_open_folder(call, to);
    SCOPED(place_close) struct place git_dir = place_of(&arena, target);
    struct stat info;
    if (git_dir.fd < 0 || !place_is_at(&git_dir, source) || !place_stat(&git_dir, "HEAD", &info))
        return TRACEE_CONTINUE;
    if (guards_keep_git_config(&git_dir.info, to->name))
        return git_commit_config(runner, (pid_t)call->pid, &git_dir, to->name);
    if (!overlay_holds(git_dir.host))
        git_sweep_expect_change(&git_dir);
    return TRACEE_CONTINUE;
}

/* To let a call continue is always safe: the mounts refuse what is guarded. */
int git_broker_rename(struct runner *runner, const struct seccomp_notif *call) {
    struct rename_operand from, to;
    bool saves_config = rename_operand_read(call, RENAME_TO, &to) &&
                        (text_equal(to.name, "config") || text_equal(to.name, "config.worktree"));
    return saves_config && rename_operand_read(call, RENAME_FROM, &from)
               ? save_config(runner, call, &from, &to)
               : TRACEE_CONTINUE;
}
