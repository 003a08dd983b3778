#include "cli/signals.h"

#include <signal.h>

#include "base/clock.h"
#include "base/scope.h"

enum { SECONDS_TO_OBEY = 2 };

static hutch_call *running;
static volatile sig_atomic_t asked_by, ended_by, had_interrupt;

/* The alarm goes on, to interrupt a write to a reader that has stalled. */
static void end_call(__attribute__((unused)) int number) {
    ended_by = asked_by ? asked_by : SIGALRM;
    hutch_call_cancel(running);
    alarm(1);
}

static void pass_on(int number) {
    hutch_call_signal(running, number);
}

/* timeout(1) sends its signal twice, so a repeat means nothing here. */
static void ask_to_end(int number) {
    pass_on(number);
    if (!asked_by)
        alarm(SECONDS_TO_OBEY);
    asked_by = number;
}

/* A guest may handle Ctrl-C and go on. Pressed twice within a second, it means more. */
static void interrupt(int number) {
    static uint64_t last;
    uint64_t now = clock_now(), since = now - last;
    last = now;
    had_interrupt |= number == SIGINT;
    if (since > SECOND || since < 50 * MILLISECOND) {
        pass_on(number);
        return;
    }
    asked_by = number;
    end_call(number);
}

static void suspend(__attribute__((unused)) int number) {
    pass_on(SIGSTOP);
    kill(getpid(), SIGSTOP);
    pass_on(SIGCONT);
}

void signals_pass_to(hutch_call *call) {
    static const struct {
        int number;
        void (*handler)(int);
    } rows[] = {
        {SIGINT, interrupt},  {SIGQUIT, interrupt}, {SIGTERM, ask_to_end},
        {SIGHUP, ask_to_end}, {SIGTSTP, suspend},   {SIGWINCH, pass_on},
        {SIGALRM, end_call},  {SIGPIPE, SIG_IGN},   {SIGXFSZ, SIG_IGN},
    };
    running = call;
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct sigaction before, action = {.sa_handler = rows[i].handler};
        sigaction(rows[i].number, &action, &before);
        /* One that the caller ignores, as nohup does, stays ignored. */
        if (before.sa_handler == SIG_IGN && rows[i].number != SIGALRM)
            sigaction(rows[i].number, &before, NULL);
    }
}

int signals_ended_call(void) {
    return ended_by;
}

bool signals_had_interrupt(void) {
    return had_interrupt;
}

void signals_die_of_interrupt(bool to_whole_job) {
    if (signal(SIGINT, SIG_DFL) == SIG_IGN)
        signal(SIGINT, SIG_IGN);
    kill(to_whole_job ? 0 : getpid(), SIGINT);
}
