/* The runners, and the call that each is serving. */
#pragma once

#include "base/buffer.h"
#include "hutch.h"
#include "jail/init/cgroup.h"
#include "jail/protocol.h"

struct call {
    int reply;        /* The supervisor's socket for this call, or -1 if the runner is idle. */
    bool abandoned;   /* The supervisor has closed it. */
    bool awaits_rest; /* Its worker has reported, and `fate` is that report. */
    uint64_t id, began, deadline, cpu_limit;
    hutch_outcome interrupted_for;         /* HUTCH_EXITED if it has not been. */
    uint64_t gate_requests, loopback_port; /* For its report. */
    uint64_t cpu_time, peak_memory;        /* As the watch last saw them. */
    uint64_t cpu_time_seen;                /* Summed over processes while they lived. */
    struct cgroup_events events_before;
    struct buffer notes;
    unsigned noted_kinds, runner_notes, refusals;
};

struct runner {
    struct runner_spec spec;
    pid_t pid; /* Zero once it is reaped. */
    int socket, listener;
    uint64_t cpu_before; /* What earlier calls used. */
    uint64_t last_used;
    enum { REST_NONE, REST_PLANNED, REST_ORDERED, REST_REACHED } rest; /* See rest.h. */
    uint64_t next_stop;
    /* Once set, it has been killed or has died, and `fate` is its call's report. */
    bool ending;
    struct call_report fate;
    struct call call;
};

extern struct runners {
    struct runner **at;
    size_t count;
} runners;

static inline bool runner_is_busy(const struct runner *runner) {
    return runner->call.reply >= 0;
}

static inline bool runner_is_spare(const struct runner *runner) {
    return !runner_is_busy(runner) && !runner->ending && !runner->spec.resident.keeps_state;
}

struct runner *runner_find(pid_t pid);
/* Kills a runner. Its call, if any, is reported with `outcome` when its whole tree has gone. */
void runner_end(struct runner *runner, hutch_outcome outcome, int code);
/* Likewise, but a resident that keeps state first gets SIGINT, and a moment to end the call. */
void runner_interrupt(struct runner *runner, hutch_outcome outcome);
/* Spares those that keep state. Returns whether there were any others. */
bool runners_end_idle(void);
/* One that does not fit is left out. */
void add_note(struct buffer *notes, enum note_kind kind, const char *text);
void call_note(struct runner *runner, enum note_kind kind, const char *text);
void call_note_once(struct runner *runner, enum note_kind kind);

/* Starts a runner ahead of the call that will want it. */
void calls_prepare(const struct runner_spec *spec);
/* Returns when the supervisor has gone. */
void calls_serve(void);
/* For when every guest is dead: checks the guards one last time. */
void calls_end(void);
