#include "jail/init/forks.h"

#include <signal.h>

#include "base/clock.h"
#include "base/scope.h"
#include "jail/init/census.h"
#include "jail/init/init.h"
#include "jail/init/tracee.h"

enum { REST_FACTOR = 4 };

bool forks_are_counted(void) {
    return init.cgroup < 0 && !init.has_pid_limit && init.limits.processes != UINT64_MAX &&
           (init.limits.user == 0 || !init_has_own_root());
}

/* Nothing tells of an exit, so tasks are counted anew only when the forks so far could fill the
 * limit. A guest that keeps trying gets the last answer for a while, and cannot occupy init. */
static bool has_room(void) {
    static struct census census;
    static uint64_t at_most, next_count;
    uint64_t start = clock_now();
    if (at_most >= init.limits.processes && start >= next_count) {
        census_take(&census, false);
        at_most = 0;
        FOR_EACH (process, census)
            at_most += process->threads;
        at_most -= at_most > 0; /* One runner is free. */
        next_count =
            at_most < init.limits.processes ? 0 : start + REST_FACTOR * (clock_now() - start);
    }
    if (at_most >= init.limits.processes)
        return false;
    at_most++;
    return true;
}

int forks_answer(struct runner *runner, const struct seccomp_notif *call) {
    if (!runner->spec.spawn && (pid_t)call->pid != runner->pid) {
        call_note_once(runner, NOTE_SPAWN_REFUSED);
        return EPERM;
    }
    if (!forks_are_counted() || (!runner->ending && has_room()))
        return TRACEE_CONTINUE;
    if (!runner->ending)
        call_note_once(runner, NOTE_PROCESS_LIMIT);
    return EAGAIN;
}

/* A signal that comes before init has taken a call ends that with EINTR, unless its handler asks
 * for a restart. No program expects that of fork or mkdir, and dash's children would cause it. */
int forks_answer_child_handler(const struct seccomp_notif *call) {
    uint64_t place = call->data.args[1] + sizeof(void *), flags;
    if (tracee_read(call, place, &flags, sizeof flags) && !(flags & SA_RESTART)) {
        flags |= SA_RESTART;
        tracee_write(call, place, &flags, sizeof flags);
    }
    return TRACEE_CONTINUE;
}
