#include "jail/init/calls.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/message.h"
#include "base/scope.h"
#include "jail/init/broker.h"
#include "jail/init/cell.h"
#include "jail/init/census.h"
#include "jail/init/children.h"
#include "jail/init/deputy/deputy.h"
#include "jail/init/git_sweep.h"
#include "jail/init/guards.h"
#include "jail/init/init.h"
#include "jail/init/network.h"
#include "jail/init/overlay.h"
#include "jail/init/rest.h"
#include "jail/init/runner.h"
#include "jail/init/watch.h"

#define INTERRUPT_GRACE (500 * MILLISECOND)

enum { MAX_IDLE_RUNNERS = 16, MAX_NOTES_SIZE = 512 << 10 };

struct runners runners;

static struct message from_supervisor, from_runner;
static bool child_changed;

struct runner *runner_find(pid_t pid) {
    for (size_t i = 0; pid > 0 && i < runners.count; i++)
        if (runners.at[i]->pid == pid)
            return runners.at[i];
    return NULL;
}

static size_t busy_count(void) {
    size_t busy = 0;
    for (size_t i = 0; i < runners.count; i++)
        busy += runner_is_busy(runners.at[i]);
    return busy;
}

void add_note(struct buffer *notes, enum note_kind kind, const char *text) {
    if (sizeof(uint64_t) + strlen(text) >= notes->limit - notes->length)
        return;
    buffer_put_number(notes, kind);
    buffer_put_text(notes, text);
}

void call_note(struct runner *runner, enum note_kind kind, const char *text) {
    if (runner_is_busy(runner))
        add_note(&runner->call.notes, kind, text);
}

void call_note_once(struct runner *runner, enum note_kind kind) {
    if (!(runner->call.noted_kinds & 1U << kind))
        call_note(runner, kind, "");
    runner->call.noted_kinds |= 1U << kind;
}

/* Nothing tells which call made a file, so all that are running hear of it. */
static void note_all_calls(enum note_kind kind, const char *path) {
    for (size_t i = 0; i < runners.count; i++)
        call_note(runners.at[i], kind, path);
}

/* The kernel queues a folder's signal within the system call that changes it. So after this, the
 * guards cover all that the host or a guest has done until now. */
static void catch_up(void) {
    struct signalfd_siginfo signals[16];
    ssize_t size;
    /* The bound keeps a guest that floods init from holding it here. */
    int rounds = 0;
    do {
        size = read(init.signals, signals, sizeof signals);
        for (ssize_t i = 0; i < size / (ssize_t)sizeof *signals; i++) {
            if (signals[i].ssi_signo == SIGCHLD)
                child_changed = true;
            else
                guards_suspect(signals[i].ssi_signo == SIGIO ? -1 : signals[i].ssi_fd);
        }
    } while (size == sizeof signals && ++rounds < 16);
    if (size == sizeof signals)
        guards_suspect(-1);
    guards_check(busy_count() ? note_all_calls : NULL, false);
}

void runner_end(struct runner *runner, hutch_outcome outcome, int code) {
    if (runner->ending)
        return;
    runner->ending = true;
    if (!runner->call.awaits_rest)
        runner->fate = (struct call_report){
            .outcome = outcome, .code = (uint64_t)code, .residence = RESIDENT_GONE};
    if (runner->pid && runner_is_busy(runner))
        watch_kill_tree(runner);
    if (runner->pid)
        kill(runner->pid, SIGKILL);
}

void runner_interrupt(struct runner *runner, hutch_outcome outcome) {
    struct call *call = &runner->call;
    uint64_t signal_number = SIGINT;
    if (call->interrupted_for)
        return;
    if (!runner->spec.resident.keeps_state ||
        !message_send(runner->socket, MESSAGE_SIGNAL, &signal_number, sizeof signal_number, NULL,
                      0))
        runner_end(runner, outcome, 0);
    call->interrupted_for = outcome;
    call->deadline = clock_now() + INTERRUPT_GRACE;
}

bool runners_end_idle(void) {
    bool any = false;
    for (size_t i = 0; i < runners.count; i++) {
        if (runner_is_spare(runners.at[i])) {
            any = true;
            runner_end(runners.at[i], HUTCH_CANCELLED, 0);
        }
    }
    return any;
}

static void trim_idle_runners(void) {
    struct runner *oldest = NULL;
    size_t idle = 0;
    for (size_t i = 0; i < runners.count; i++) {
        struct runner *runner = runners.at[i];
        if (!runner_is_spare(runner))
            continue;
        idle++;
        if (!oldest || runner->last_used < oldest->last_used)
            oldest = runner;
    }
    /* Each holds a process id, which matters under a small limit. */
    if (idle > MAX_IDLE_RUNNERS || (idle > 1 && idle > init.limits.processes / 64))
        runner_end(oldest, HUTCH_CANCELLED, 0);
}

static void send_report(int reply, const struct call_report *report, const struct buffer *notes) {
    SCOPED(buffer_free) struct buffer body = {.limit = MESSAGE_MAX_SIZE};
    buffer_put(&body, report, sizeof *report);
    buffer_put(&body, notes->data, notes->length);
    /* The supervisor would wait for ever, or miss what guests did to guarded files. */
    errno = ENOMEM;
    bool sent = !notes->failed && !body.failed &&
                message_send(reply, MESSAGE_REPORT, body.data, body.length, NULL, 0);
    must_not_run_out(sent ? 0 : -1, "report the call's end");
}

static void finish_call(struct runner *runner, struct call_report report) {
    struct call *call = &runner->call;
    catch_up();
    git_sweep_end_call(&runner->spec, clock_now() - call->began, &call->notes);
    guards_check(note_all_calls, true);
    if (call->interrupted_for)
        report.outcome = call->interrupted_for;
    watch_judge_call(runner, &report);
    cell_close(&report);
    report.gate_requests = call->gate_requests;
    report.loopback_port = call->loopback_port;
    send_report(call->reply, &report, &call->notes);
    drop_fd(&call->reply);
    deputy_end_call();
    buffer_free(&call->notes);
    runner->last_used = clock_now();
    trim_idle_runners();
}

static struct runner *start_runner(const struct runner_spec *spec) {
    int ends[2];
    if (!message_channel(ends, 0))
        return NULL;
    SCOPED(drop_fd) int near_end = ends[0];
    SCOPED(drop_fd) int far_end = ends[1];
    /* A worker that stops reading must not stop init. */
    pid_t pid = fcntl(near_end, F_SETFL, O_NONBLOCK) < 0 ? -1 : cgroup_fork();
    if (pid < 0)
        return NULL;
    if (pid == 0)
        runner_main(spec, far_end);
    struct runner *runner = must_resize(NULL, 1, sizeof *runner);
    *runner = (struct runner){
        .spec = *spec, .pid = pid, .socket = take_fd(&near_end), .listener = -1, .call.reply = -1};
    runners.at = (struct runner **)must_resize((void *)runners.at, runners.count + 1,
                                               sizeof(struct runner *));
    return runners.at[runners.count++] = runner;
}

static bool is_live_runner(pid_t pid) {
    const struct runner *runner = runner_find(pid);
    return runner && !runner->ending;
}

static struct runner *get_runner(const struct runner_spec *spec) {
    for (size_t i = 0; i < runners.count; i++) {
        struct runner *runner = runners.at[i];
        /* A worker that has served no call has no module yet. */
        size_t compared = runner->last_used ? sizeof *spec : offsetof(struct runner_spec, module);
        if (!runner_is_busy(runner) && !runner->ending && !memcmp(&runner->spec, spec, compared)) {
            runner->spec = *spec;
            return runner;
        }
    }
    /* Under a small limit, idle runners of other kinds would take the new one's share. */
    if (runners.count > init.limits.processes / 64)
        runners_end_idle();
    for (size_t i = 0; i < runners.count; i++) {
        struct runner *runner = runners.at[i];
        if (!runner_is_busy(runner) && runner->ending && runner->pid &&
            waitpid(runner->pid, NULL, 0) > 0)
            runner->pid = 0;
    }
    return start_runner(spec);
}

static void refuse_call(int reply, int cause) {
    SCOPED(buffer_free) struct buffer notes = {.limit = MAX_NOTE_SIZE};
    char detail[128];
    snprintf(detail, sizeof detail, "cannot start the call: %s; run fewer at once",
             strerror(cause));
    add_note(&notes, NOTE_DETAIL, detail);
    if (cause == EAGAIN)
        add_note(&notes, NOTE_PROCESS_LIMIT, "");
    send_report(reply, &(struct call_report){.outcome = HUTCH_ERROR}, &notes);
}

static void begin_call(struct message *message) {
    struct call_header header;
    struct reader from = message_reader(message);
    reader_take(&from, &header, sizeof header);
    /* A kept interpreter must outlast a new rule, and its filter cannot change. */
    if (init_has_deputy())
        deputy_begin_call(header.terminal ? message->fds[1 + CALL_STDIN] : -1);
    header.runner.datagrams = network_allows_datagrams() || header.runner.resident.keeps_state;
    errno = EBUSY;
    struct runner *runner = busy_count() < MAX_CALLS_AT_ONCE ? get_runner(&header.runner) : NULL;
    if (!runner) {
        refuse_call(message->fds[0], errno);
        return;
    }
    runner->call = (struct call){
        .reply = take_fd(&message->fds[0]),
        .id = header.id,
        .began = clock_now(),
        .deadline = clock_after(clock_now(), header.timeout),
        .cpu_limit = header.cpu_time,
        .notes.limit = MAX_NOTES_SIZE,
    };
    if (cells_are_used())
        cell_hand_to(runner);
    watch_begin_call(runner);
    git_sweep_begin_call(&runner->spec);
    size_t fd_count = header.runner.kind == RUNNER_NATIVE ? CALL_MODULE : CALL_MODULE + 1;
    /* A runner that has already failed says why in its own report. */
    if (!message_send(runner->socket, MESSAGE_CALL, message->body.data, message->body.length,
                      message->fds + 1, fd_count) &&
        errno != EPIPE)
        runner_end(runner, HUTCH_ERROR, 0);
    rest_end(runner);
}

static void take_report(struct runner *runner, struct call_report report) {
    uint64_t total = report.cpu_time;
    report.cpu_time = total > runner->cpu_before ? total - runner->cpu_before : 0;
    runner->cpu_before = total;
    runner->fate = report;
    bool ran_wasm = runner->spec.kind == RUNNER_WASM || runner->spec.kind == RUNNER_COMPONENT;
    runner->call.awaits_rest = ran_wasm && rest_begin(runner);
    if (!runner->call.awaits_rest)
        finish_call(runner, report);
    /* A worker that could not load its module, or that compiled one, has no further use. */
    if (runner->spec.kind == RUNNER_COMPILER || report.outcome == HUTCH_ERROR || report.is_spent)
        runner_end(runner, HUTCH_CANCELLED, 0);
}

/* Whatever a worker sends may come from a guest that has broken out of the engine. */
static bool accept_from_runner(struct runner *runner, struct message *message) {
    struct reader from = message_reader(message);
    if (message->type == MESSAGE_LISTENER && runner_has_listener(&runner->spec) &&
        runner->listener < 0) {
        broker_adopt(runner, take_fd(&message->fds[0]));
        return true;
    }
    if (!runner_is_busy(runner) || runner->call.awaits_rest)
        return false;
    if (message->type == MESSAGE_WEB && runner->spec.kind != RUNNER_COMPILER) {
        network_pass_web(runner, message);
        return true;
    }
    if (message->type == MESSAGE_NOTE) {
        uint64_t kind = reader_number(&from);
        const char *text = reader_text(&from);
        if (from.failed || kind >= NOTE_SPAWN_REFUSED ||
            runner->call.runner_notes++ > MAX_RUNNER_NOTES)
            return false;
        add_note(&runner->call.notes, (enum note_kind)kind, text);
        return true;
    }
    struct call_report report;
    reader_take(&from, &report, sizeof report);
    if (message->type != MESSAGE_REPORT || from.failed || report.outcome > HUTCH_ERROR)
        return false;
    if (!runner->ending)
        take_report(runner, report);
    return true;
}

/* Returns false if there was nothing to hear. */
static bool hear_runner(struct runner *runner) {
    bool heard = message_receive(runner->socket, &from_runner);
    if (!heard && errno == EAGAIN)
        return false;
    bool closed = !heard && errno == EPIPE;
    if (!heard || !accept_from_runner(runner, &from_runner)) {
        drop_fd(&runner->socket);
        /* If it is dying, its exit status says more than this would. */
        if (!closed || !runner_is_busy(runner))
            runner_end(runner, HUTCH_ERROR, 0);
    }
    message_clear(&from_runner);
    return runner->socket >= 0;
}

static void hear_caller(struct runner *runner) {
    bool heard = message_receive(runner->call.reply, &from_supervisor);
    if (!heard && errno == EAGAIN)
        return;
    runner->call.abandoned = !heard;
    struct reader from = message_reader(&from_supervisor);
    uint64_t signal_number = reader_number(&from);
    if (runner->call.abandoned || from_supervisor.type != MESSAGE_SIGNAL)
        runner_interrupt(runner, HUTCH_CANCELLED);
    else if (runner->spec.kind == RUNNER_NATIVE)
        message_send(runner->socket, MESSAGE_SIGNAL, &signal_number, sizeof signal_number, NULL, 0);
    else if (signal_number != SIGSTOP && signal_number != SIGCONT) /* Wasm has no handlers. */
        runner_end(runner, HUTCH_SIGNALED, (int)signal_number);
}

/* Guests may signal a runner, but neither hold it up nor wake a worker that rests. */
static void take_stop_or_start(struct runner *runner, bool has_stopped) {
    if (!has_stopped && runner->rest == REST_REACHED)
        runner_end(runner, HUTCH_CANCELLED, 0);
    else if (has_stopped && !rest_take_stop(runner))
        kill(runner->pid, SIGCONT);
    else if (has_stopped && runner_is_busy(runner) && !runner->ending)
        finish_call(runner, runner->fate);
}

static void reap(void) {
    child_changed = false;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED | __WALL)) > 0;) {
        struct runner *runner = runner_find(pid);
        if (!runner)
            continue;
        if (WIFSTOPPED(status) || WIFCONTINUED(status)) {
            take_stop_or_start(runner, WIFSTOPPED(status));
            continue;
        }
        runner->pid = 0;
        while (runner->socket >= 0 && hear_runner(runner))
            continue;
        if (WIFSIGNALED(status))
            runner_end(runner, HUTCH_SIGNALED, WTERMSIG(status));
        else
            runner_end(runner, HUTCH_ERROR, 0);
    }
}

/* A dead runner's processes become init's children. Returns whether any are still being ended. */
static bool bury_runners(void) {
    static unsigned attempts;
    bool any_dead = false;
    for (size_t i = 0; i < runners.count; i++)
        any_dead |= !runners.at[i]->pid;
    if (!any_dead)
        return false;
    if (children_kill(is_live_runner)) {
        if (++attempts % 16 == 0)
            watch_kill_strays();
        return true;
    }
    attempts = 0;
    for (size_t i = runners.count; i--;) {
        struct runner *runner = runners.at[i];
        if (runner->pid)
            continue;
        if (runner_is_busy(runner))
            finish_call(runner, runner->fate);
        drop_fd(&runner->socket);
        drop_fd(&runner->listener);
        free(runner);
        runners.at[i] = runners.at[--runners.count];
    }
    return false;
}

/* Does all that is due, and returns when to look again. */
static uint64_t keep_time(void) {
    while (child_changed)
        reap();
    uint64_t next = bury_runners() ? clock_now() + MILLISECOND : NEVER;
    uint64_t next_step = git_sweep_tick();
    next = next < next_step ? next : next_step;
    uint64_t next_release = network_tick(), next_sample = watch_tick(), now = clock_now();
    uint64_t next_try = deputy_tick(), next_stop = rest_tick();
    next = next < next_stop ? next : next_stop;
    next = next < next_try ? next : next_try;
    next = next < next_release ? next : next_release;
    for (size_t i = 0; i < runners.count; i++) {
        struct runner *runner = runners.at[i];
        if (!runner_is_busy(runner) || runner->ending)
            continue;
        if (runner->call.deadline <= now)
            runner_interrupt(runner, HUTCH_TIMEOUT);
        if (runner->call.deadline <= now)
            runner_end(runner, HUTCH_TIMEOUT, 0);
        else if (runner->call.deadline < next)
            next = runner->call.deadline;
    }
    if (child_changed)
        return now;
    return next < next_sample ? next : next_sample;
}

enum { POLL_SIGNALS, POLL_SUPERVISOR, POLL_CONTROL, POLL_NETWORK, POLL_FIXED };
enum { POLL_RUNNER, POLL_LISTENER, POLL_REPLY, POLL_PER_RUNNER };

static void handle_runner(struct runner *runner, const struct pollfd *events) {
    if (events[POLL_LISTENER].revents & POLLIN)
        broker_answer(runner);
    else if (events[POLL_LISTENER].revents)
        drop_fd(&runner->listener);
    if (events[POLL_RUNNER].revents)
        hear_runner(runner);
    if (events[POLL_REPLY].revents && runner_is_busy(runner))
        hear_caller(runner);
}

static bool serve_once(void) {
    static struct pollfd *events;
    uint64_t next = keep_time();
    size_t count = runners.count;
    events = must_resize(events, POLL_FIXED + count * POLL_PER_RUNNER, sizeof *events);
    events[POLL_SIGNALS] = (struct pollfd){init.signals, POLLIN, 0};
    events[POLL_SUPERVISOR] = (struct pollfd){init.supervisor, POLLIN, 0};
    events[POLL_CONTROL] = (struct pollfd){PARENT_SOCKET, POLLIN, 0};
    events[POLL_NETWORK] = (struct pollfd){network_events(), POLLIN, 0};
    for (size_t i = 0; i < count; i++) {
        const struct runner *runner = runners.at[i];
        struct pollfd *own = &events[POLL_FIXED + i * POLL_PER_RUNNER];
        own[POLL_RUNNER] = (struct pollfd){runner->socket, POLLIN, 0};
        own[POLL_LISTENER] = (struct pollfd){runner->listener, POLLIN, 0};
        own[POLL_REPLY] =
            (struct pollfd){runner->call.abandoned ? -1 : runner->call.reply, POLLIN, 0};
    }
    struct timespec timeout = timespec_of(clock_left(clock_now(), next));
    if (ppoll(events, POLL_FIXED + count * POLL_PER_RUNNER, next == NEVER ? NULL : &timeout, NULL) <
        0)
        must(errno == EINTR ? 0 : -1, "wait for calls");

    if (events[POLL_SUPERVISOR].revents)
        return false;
    if (events[POLL_SIGNALS].revents)
        catch_up();
    if (events[POLL_NETWORK].revents)
        network_serve();
    for (size_t i = 0; i < count; i++)
        handle_runner(runners.at[i], &events[POLL_FIXED + i * POLL_PER_RUNNER]);
    if (!events[POLL_CONTROL].revents)
        return true;
    if (!message_receive(PARENT_SOCKET, &from_supervisor))
        return must(errno == EPIPE ? 0 : -1, "receive a call");
    if (overlay_refresh())
        guards_suspect(-1);
    catch_up();
    while (child_changed)
        reap();
    if (from_supervisor.type == MESSAGE_NETWORK)
        network_configure(&from_supervisor);
    else if (from_supervisor.type == MESSAGE_CELL)
        cell_open();
    else
        begin_call(&from_supervisor);
    message_clear(&from_supervisor);
    return true;
}

void calls_prepare(const struct runner_spec *spec) {
    start_runner(spec);
}

void calls_serve(void) {
    from_supervisor = message_new(MESSAGE_MAX_SIZE);
    from_runner = message_new(MAX_NOTE_SIZE);
    while (serve_once())
        continue;
}

void calls_end(void) {
    catch_up();
}
