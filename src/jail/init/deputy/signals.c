/* Keeps guests' signals, and their changes to scheduling, to the sandbox's own processes. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "jail/init/census.h"
#include "jail/init/deputy/plea.h"

enum { IOPRIO_OF_PROCESS = 1 };

/* Returns the runner that it is under, or zero. A native runner is no guest. */
static pid_t runner_above(pid_t pid) {
    pid_t top = pid > 0 ? census_top_of(pid) : 0;
    return top == pid ? 0 : top;
}

/* The id is in a register, so the guest cannot change it after this. */
PLEA_HANDLER(reach_process) {
    pid_t target = (pid_t)plea->args[0], caller = (pid_t)plea->call.pid;
    int call = plea->call.data.nr, kind_of_id = (int)plea->call.data.args[0];
    if ((call == SYS_setpriority && kind_of_id != PRIO_PROCESS) ||
        (call == SYS_ioprio_set && kind_of_id != IOPRIO_OF_PROCESS))
        return EPERM;
    bool is_own = !target || target == caller || syscall(SYS_tgkill, target, caller, 0) == 0;
    return is_own || runner_above(target) ? TRACEE_CONTINUE : ESRCH;
}

/* Each runner has a session of its own, so a group with one guest in it holds no stranger. */
static int signal_many(const struct plea *plea, pid_t group, int number) {
    static struct census census;
    census_take(&census, false);
    pid_t caller = tracee_process(&plea->call);
    int answer = ESRCH;
    FOR_EACH (process, census) {
        if (process->pid == process->top ||
            (group == 1 ? process->pid == caller : getpgid(process->pid) != group))
            continue;
        if (group != 1 && process->top == plea->runner->pid)
            return TRACEE_CONTINUE;
        answer = errno_if(kill(process->pid, number) < 0);
    }
    return answer;
}

/* Landlock lets no signal pass between calls, so init sends those. */
PLEA_HANDLER(kill) {
    pid_t target = (pid_t)plea->args[0], runner = plea->runner->pid;
    int number = (int)plea->args[1];
    if ((pid_t)plea->call.pid == runner || !target)
        return TRACEE_CONTINUE;
    if (target < 0)
        return target == INT32_MIN ? ESRCH : signal_many(plea, -target, number);
    pid_t above = runner_above(target);
    if (above == runner)
        return TRACEE_CONTINUE;
    return above ? errno_if(kill(target, number) < 0) : ESRCH;
}
