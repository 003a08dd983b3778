#include "mcp/ending.h"

#include <signal.h>
#include <unistd.h>

#include "base/thread.h"

static sigset_t ending_signals;
static pthread_mutex_t failure_lock = PTHREAD_MUTEX_INITIALIZER;
static hutch_error failure;

void ending_hold_signals(void) {
    sigemptyset(&ending_signals);
    sigaddset(&ending_signals, SIGTERM);
    sigaddset(&ending_signals, SIGINT);
    /* A held signal arrives even if it is ignored, which would undo nohup. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&ending_signals, SIGHUP);
    sigset_t held = ending_signals;
    sigaddset(&held, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &held, NULL);
}

void ending_wait(void) {
    while (sigwaitinfo(&ending_signals, NULL) < 0)
        continue;
}

void ending_request(void) {
    kill(getpid(), SIGTERM);
}

void ending_fail(const hutch_error *cause) {
    LOCKED(&failure_lock);
    failure = *cause;
    ending_request();
}

hutch_status ending_check(hutch_error *err) {
    LOCKED(&failure_lock);
    *err = failure;
    return failure.kind;
}
