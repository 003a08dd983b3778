#include "macos/init/calls.h"

#include <sys/wait.h>

#include "base/clock.h"
#include "base/scope.h"
#include "jail/init/init.h"
#include "macos/init/guest.h"

#define SAMPLE_PAUSE (50 * MILLISECOND)
/* For what ends just after the program, such as the far end of a process substitution. */
#define GRACE (50 * MILLISECOND)

enum { MAX_NOTES_SIZE = MAX_RUNNER_NOTES * MAX_NOTE_SIZE };

static struct call {
    int reply;
    int worker; /* Its socket, or -1. */
    bool is_native;
    pid_t pid; /* Zero once it is reaped. */
    struct marker marker;
    uint64_t deadline, cpu_limit;
    bool
        is_decided; /* The report has its outcome, and what still runs at the deadline is killed. */
    struct usage usage;
    struct call_report report;
    struct buffer notes;
} calls[MAX_CALLS_AT_ONCE];

static size_t call_count;
static struct message heard;

#define FOR_EACH_CALL(call) for (struct call *call = calls; call < calls + call_count; call++)

static uint64_t greater(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static void note(struct call *call, enum note_kind kind, const char *text) {
    if (sizeof(uint64_t) + strlen(text) >= call->notes.limit - call->notes.length)
        return;
    buffer_put_number(&call->notes, kind);
    buffer_put_text(&call->notes, text);
}

static void decide(struct call *call, hutch_outcome outcome, int code) {
    if (!call->is_decided) {
        call->report.outcome = outcome;
        call->report.code = (uint64_t)code;
    }
    call->is_decided = true;
    call->deadline = 0;
}

static void fail(struct call *call, const char *detail) {
    note(call, NOTE_DETAIL, detail);
    decide(call, HUTCH_ERROR, 0);
}

/* Whatever a worker sends may come from a guest that has broken out of the engine. */
static void hear_worker(struct call *call) {
    if (!message_receive(call->worker, &heard) || call->is_decided) {
        drop_fd(&call->worker);
        return;
    }
    struct reader from = message_reader(&heard);
    if (heard.type == MESSAGE_REPORT) {
        struct call_report said;
        reader_take(&from, &said, sizeof said);
        call->report = (struct call_report){
            .failure = said.failure, .peak_memory = said.peak_memory, .fuel = said.fuel};
        decide(call,
               from.failed || said.outcome > HUTCH_ERROR ? HUTCH_ERROR
                                                         : (hutch_outcome)said.outcome,
               (int)said.code);
    } else if (heard.type == MESSAGE_WEB) {
        note(call, NOTE_CONNECT_REFUSED, reader_text(&from));
    } else {
        uint64_t kind = reader_number(&from);
        if (heard.type == MESSAGE_NOTE && kind < NOTE_SPAWN_REFUSED)
            note(call, (enum note_kind)kind, reader_text(&from));
    }
    message_clear(&heard);
}

static void reap(struct call *call, int options) {
    int status;
    struct rusage used;
    if (!call->pid || wait4(call->pid, &status, options, &used) <= 0)
        return;
    call->pid = 0;
    while (call->worker >= 0)
        hear_worker(call);
    call->report.cpu_time =
        greater(call->report.cpu_time,
                (uint64_t)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) * SECOND +
                    (uint64_t)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) * MICROSECOND);
    if (call->is_native)
        call->report.peak_memory = greater(call->report.peak_memory, kernel_peak_memory(&used));
    if (call->is_decided)
        return;
    if (WIFSIGNALED(status))
        decide(call, HUTCH_SIGNALED, WTERMSIG(status));
    else
        decide(call, call->is_native ? HUTCH_EXITED : HUTCH_ERROR, WEXITSTATUS(status));
    call->deadline = clock_now() + GRACE;
}

/* Another call takes its place. */
static void finish(struct call *call) {
    if (call->pid)
        kill(call->pid, SIGKILL);
    size_t killed = tree_kill(&call->marker);
    call->report.leftovers = call->pid ? 0 : killed;
    reap(call, 0);
    SCOPED(buffer_free) struct buffer body = {.limit = MESSAGE_MAX_SIZE};
    buffer_put(&body, &call->report, sizeof call->report);
    buffer_put(&body, call->notes.data, call->notes.length);
    message_send(call->reply, MESSAGE_REPORT, body.data, body.length, NULL, 0);
    drop_fd(&call->reply);
    drop_fd(&call->worker);
    buffer_free(&call->notes);
    *call = calls[--call_count];
}

static void start(struct call *call, const struct request *request, const struct message *message) {
    int ends[2] = {-1, -1};
    if (!call->is_native && !message_channel(ends, 0)) {
        fail(call, "cannot start a worker; run fewer at once");
        return;
    }
    SCOPED(drop_fd) int far_end = ends[1];
    call->worker = ends[0];
    struct guest_failure failure;
    pid_t pid = guest_start(request, call->is_native ? message->fds + 1 : &far_end, &call->marker,
                            &failure);
    if (pid > 0) {
        call->pid = pid;
        if (!call->is_native &&
            !message_send(call->worker, MESSAGE_CALL, message->body.data, message->body.length,
                          message->fds + 1, CALL_MODULE + 1))
            fail(call, "cannot pass the call on to a worker");
    } else if (failure.exec_error) {
        call->report.failure = FAILED_EXEC;
        decide(call, HUTCH_ERROR, failure.exec_error);
    } else {
        fail(call, failure.detail);
    }
}

static void begin(struct message *message) {
    SCRATCH_ARENA(arena);
    struct request request;
    if (message->type != MESSAGE_CALL || !request_decode(message, &arena, &request))
        init_fail(HUTCH_SYSTEM, "cannot read a call");
    struct call *call = &calls[call_count++];
    *call = (struct call){
        .reply = take_fd(&message->fds[0]),
        .worker = -1,
        .is_native = request.header.runner.kind == RUNNER_NATIVE,
        .marker = marker_new(),
        .deadline = clock_after(clock_now(), request.header.timeout),
        .cpu_limit = request.header.cpu_time,
        .notes.limit = MAX_NOTES_SIZE,
    };
    if (request.header.runner.resident.id) {
        call->report.residence = RESIDENT_GONE;
        fail(call, "keep_state and TypeScript need Linux; on macOS run each snippet afresh, as "
                   "JavaScript or Python");
    } else {
        start(call, &request, message);
    }
}

static void hear_caller(struct call *call) {
    bool is_heard = message_receive(call->reply, &heard);
    if (!is_heard && errno == EAGAIN)
        return;
    struct reader from = message_reader(&heard);
    int signal_number = (int)reader_number(&from);
    if (!is_heard || heard.type != MESSAGE_SIGNAL)
        decide(call, HUTCH_CANCELLED, 0);
    else if (call->is_native && call->pid)
        kill(-call->pid, signal_number);
    else if (signal_number != SIGSTOP && signal_number != SIGCONT) /* Wasm has no handlers. */
        decide(call, HUTCH_SIGNALED, signal_number);
}

/* Over a limit of the whole sandbox, the call that uses the most is ended. */
static void sample(void) {
    struct usage total = {0};
    struct call *largest = calls, *busiest = calls;
    FOR_EACH_CALL(call) {
        call->usage = (struct usage){0};
        tree_measure(&call->marker, &call->usage);
        total.memory += call->usage.memory;
        total.threads += call->is_native ? call->usage.threads : 1;
        largest = call->usage.memory > largest->usage.memory ? call : largest;
        busiest = call->usage.threads > busiest->usage.threads ? call : busiest;
        call->report.cpu_time = greater(call->report.cpu_time, call->usage.cpu_time);
        if (call->is_native)
            call->report.peak_memory = greater(call->report.peak_memory, call->usage.memory);
        if (call->report.cpu_time > call->cpu_limit)
            decide(call, HUTCH_CPU, 0);
    }
    if (total.memory > init.limits.memory)
        decide(largest, HUTCH_MEMORY, 0);
    if (total.threads > init.limits.processes) {
        note(busiest, NOTE_PROCESS_LIMIT, "");
        decide(busiest, HUTCH_SIGNALED, SIGKILL);
    }
}

/* Does all that is due, and returns when to look again. */
static uint64_t keep_time(void) {
    static uint64_t next_sample;
    if (clock_now() >= next_sample) {
        sample();
        next_sample = clock_now() + SAMPLE_PAUSE;
    }
    uint64_t next = call_count ? next_sample : clock_now() + SECOND;
    for (size_t i = call_count; i--;) {
        struct call *call = &calls[i];
        reap(call, WNOHANG);
        if (call->deadline <= clock_now())
            decide(call, HUTCH_TIMEOUT, 0);
        if (!call->deadline || (!call->pid && !tree_measure(&call->marker, &(struct usage){0})))
            finish(call);
        else if (call->deadline < next)
            next = call->deadline;
    }
    return next;
}

void calls_serve(int wake_up, pid_t supervisor) {
    static struct pollfd events[2 + 2 * MAX_CALLS_AT_ONCE];
    struct pollfd *control = events, *signals = events + 1, *own = events + 2;
    SCOPED(message_free) struct message request = message_new(MESSAGE_MAX_SIZE);
    heard = message_new(MAX_NOTE_SIZE);
    /* A child that the embedder forks may hold the socket open after the embedder has gone. */
    while (getppid() == supervisor) {
        uint64_t next = keep_time();
        size_t count = call_count;
        for (size_t i = 0; i < count; i++) {
            own[2 * i] = (struct pollfd){calls[i].reply, POLLIN, 0};
            own[2 * i + 1] = (struct pollfd){calls[i].worker, POLLIN, 0};
        }
        *control = (struct pollfd){count < MAX_CALLS_AT_ONCE ? PARENT_SOCKET : -1, POLLIN, 0};
        *signals = (struct pollfd){wake_up, POLLIN, 0};
        struct timespec timeout = timespec_of(clock_left(clock_now(), next));
        if (ppoll(events, 2 + 2 * count, &timeout, NULL) <= 0)
            continue;
        char signal_number = SIGCHLD;
        if (signals->revents && read(wake_up, &signal_number, 1) > 0 && signal_number != SIGCHLD)
            return;
        for (size_t i = 0; i < count; i++) {
            if (own[2 * i + 1].revents)
                hear_worker(&calls[i]);
            if (own[2 * i].revents)
                hear_caller(&calls[i]);
        }
        if (!control->revents)
            continue;
        if (!message_receive(PARENT_SOCKET, &request))
            return;
        begin(&request);
        message_clear(&request);
    }
}

void calls_end(void) {
    while (call_count) {
        decide(calls, HUTCH_CANCELLED, 0);
        finish(calls);
    }
}
