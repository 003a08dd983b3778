#include "jail/init/deputy/deputy.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/scope.h"
#include "jail/deputy_calls.h"
#include "jail/init/deputy/plea.h"
#include "jail/init/deputy/rules.h"
#include "jail/init/deputy/socket_table.h"
#include "jail/init/deputy/terminals.h"

#define RETRY_PERIOD (2 * MILLISECOND)
#define LONGEST_ROUND (20 * MILLISECOND)

enum { MAX_WAITING = 256, NOT_THE_DEPUTYS = PLEA_TRY_AGAIN - 1 };

static struct waiting {
    pid_t runner;
    struct seccomp_notif call;
    int held;
} waiting[MAX_WAITING];
static size_t waiting_count;
static uint64_t next_try = NEVER;

#ifdef SYS_open
#define OLD_CALL(row) row
#else
#define OLD_CALL(row)
#endif
#define ARG(index) plea->call.data.args[index]
#define SERVE(name, handler, ...)                                                                  \
    case SYS_##name:                                                                               \
        return serve_with(plea, plea_##handler, (const uint64_t[COUNT(plea->args)]){__VA_ARGS__});

static int serve_with(struct plea *plea, int (*handler)(struct plea *), const uint64_t *args) {
    for (size_t i = 0; i < COUNT(plea->args); i++)
        plea->args[i] = args[i];
    return handler(plea);
}

static int serve(struct plea *plea) {
    // NOLINTBEGIN(bugprone-branch-clone): the rows come from a table.
    switch (plea->call.data.nr) {
        DEPUTY_OPENS(SERVE)
        DEPUTY_CHECKS(SERVE)
        DEPUTY_FILE_CALLS(SERVE)
        DEPUTY_SOCKET_CALLS(SERVE)
        DEPUTY_SIGNAL_CALLS(SERVE)
        DEPUTY_TUNING_CALLS(SERVE)
        SERVE(openat2, open_how, ARG(0), ARG(1), ARG(2), ARG(3))
        SERVE(fcntl, reach_process, ARG(2)) /* Only F_SETOWN comes here. */
    default:
        return NOT_THE_DEPUTYS;
    }
    // NOLINTEND(bugprone-branch-clone)
}

static bool try_to_answer(struct plea plea) {
    int answer = serve(&plea);
    if (answer == PLEA_TRY_AGAIN && waiting_count < MAX_WAITING) {
        waiting[waiting_count++] = (struct waiting){plea.runner->pid, plea.call, plea.held};
        next_try = next_try == NEVER ? clock_now() + RETRY_PERIOD : next_try;
        return true;
    }
    drop_fd(&plea.held);
    if (answer != NOT_THE_DEPUTYS)
        tracee_answer(plea.runner->listener, plea.call.id,
                      answer == PLEA_TRY_AGAIN ? EAGAIN : answer);
    return answer != NOT_THE_DEPUTYS;
}

bool deputy_answer(struct runner *runner, const struct seccomp_notif *call) {
    return try_to_answer((struct plea){runner, *call, .held = -1});
}

/* A signal no longer ends a call that init has taken, so init ends it as the kernel would have. */
static void try_again(struct waiting guest) {
    enum { RESTART_IF_ASKED = 512 }; /* The kernel's ERESTARTSYS. */
    struct runner *runner = runner_find(guest.runner);
    bool is_there =
        runner && ioctl(runner->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &guest.call.id) == 0;
    if (is_there && !tracee_has_signal(&guest.call)) {
        try_to_answer((struct plea){runner, guest.call, .held = guest.held});
        return;
    }
    drop_fd(&guest.held);
    if (is_there)
        tracee_answer(runner->listener, guest.call.id, RESTART_IF_ASKED);
}

uint64_t deputy_tick(void) {
    if (next_try == NEVER || clock_now() < next_try)
        return next_try;
    size_t count = waiting_count;
    waiting_count = 0;
    uint64_t end = clock_now() + LONGEST_ROUND;
    for (size_t i = 0; i < count; i++) {
        if (clock_now() < end)
            try_again(waiting[i]);
        else
            waiting[waiting_count++] = waiting[i];
    }
    return next_try = waiting_count ? clock_now() + RETRY_PERIOD : NEVER;
}

void deputy_begin_call(int terminal) {
    terminals_adopt(terminal);
    if (!deputy_rules_are_stale())
        return;
    deputy_make_rules();
    runners_end_idle();
}

void deputy_end_call(void) {
    socket_table_sweep();
}
