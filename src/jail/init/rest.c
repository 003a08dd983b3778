#include "jail/init/rest.h"

#include <signal.h>

#include "base/clock.h"

/* A worker that can change no file gets this long, so calls in quick succession pay nothing. And a
 * stop is sent again this often, since anybody's SIGCONT cancels one that is pending. */
#define STOP_PERIOD (2 * MILLISECOND)

static void stop(struct runner *worker) {
    kill(worker->pid, SIGSTOP);
    worker->rest = REST_ORDERED;
    worker->next_stop = clock_now() + STOP_PERIOD;
}

bool rest_begin(struct runner *worker) {
    worker->rest = REST_PLANNED;
    worker->next_stop = clock_now() + STOP_PERIOD;
    if (worker->pid && !worker->spec.read_only)
        stop(worker);
    return worker->rest == REST_ORDERED;
}

void rest_end(struct runner *runner) {
    if (runner->rest >= REST_ORDERED)
        kill(runner->pid, SIGCONT);
    runner->rest = REST_NONE;
}

bool rest_take_stop(struct runner *runner) {
    if (runner->rest)
        runner->rest = REST_REACHED;
    return runner->rest;
}

uint64_t rest_tick(void) {
    uint64_t next = NEVER;
    for (size_t i = 0; i < runners.count; i++) {
        struct runner *runner = runners.at[i];
        if (runner->ending || runner->rest == REST_NONE || runner->rest == REST_REACHED)
            continue;
        if (runner->next_stop <= clock_now())
            stop(runner);
        next = runner->next_stop < next ? runner->next_stop : next;
    }
    return next;
}
