#include "jail/init/resident.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/scope.h"
#include "jail/init/census.h"
#include "jail/init/children.h"
#include "jail/init/grace.h"
#include "jail/init/init.h"
#include "jail/init/native.h"
#include "jail/init/relay.h"
#include "jail/init/undertaker.h"

/* The kernel rounds reaped time down twice, to 10 ms each. */
#define REAPED_TIME_ROUNDING (20 * MILLISECOND)

static struct {
    struct resident_spec spec;
    pid_t pid; /* -1 if there is none. */
    int channel;
    struct relay relay;
    pid_t holder; /* Of the call's cell, or zero. */
    struct message cell;
} resident = {.pid = -1, .channel = -1};

static bool start(const struct message *call, struct call_report *report) {
    int ends[2];
    drop_fd(&resident.channel);
    if (!message_channel(ends, 0))
        undertaker_exit();
    resident.channel = ends[0];
    resident.pid = native_spawn(call, resident.relay.resident, ends[1], report);
    drop_fd(&ends[1]);
    return resident.pid > 0;
}

static void send_errand(const struct message *call) {
    SCRATCH_ARENA(arena);
    SCOPED(buffer_free) struct buffer errand = {.limit = MAX_ERRAND_SIZE};
    struct request request;
    if (!request_decode(call, &arena, &request))
        undertaker_exit();
    FOR_EACH (text, request.errand)
        buffer_put_text(&errand, *text);
    if (errand.failed)
        undertaker_exit();
    if (resident.holder) {
        message_send_packet(resident.channel, &(struct iovec){"", 1}, 1, resident.cell.fds,
                            CELL_FDS);
        message_clear(&resident.cell);
    }
    /* One that has closed its channel is of no more use. */
    if (!message_send_packet(resident.channel, &(struct iovec){errand.data, errand.length}, 1,
                             call->fds, resident.spec.takes_streams ? RELAY_STREAMS : 0))
        kill(resident.pid, SIGKILL);
}

/* Returns false if the resident ended instead, with its status in `report`. */
static bool await_answer(struct errand_answer *answer, struct call_report *report,
                         struct message *scratch) {
    enum { CHANNEL = NATIVE_EVENTS, RELAY, EVENTS = RELAY + RELAY_STREAMS };
    while (resident.pid > 0) {
        struct pollfd events[EVENTS] = {[CHANNEL] = {resident.channel, POLLIN, 0}};
        native_fill_events(events);
        relay_fill_events(&resident.relay, events + RELAY);
        if (poll(events, EVENTS, -1) <= 0)
            continue;
        relay_take_events(&resident.relay, events + RELAY);
        if (events[CHANNEL].revents) {
            if (recv(resident.channel, answer, sizeof *answer, MSG_DONTWAIT) == sizeof *answer)
                return true;
            drop_fd(&resident.channel);
        }
        native_take_events(events, resident.pid, scratch);
        if (events[NATIVE_CHILDREN].revents)
            native_reap(&resident.pid, report, NULL);
    }
    return false;
}

/* One that a guest keeps from stopping is still within its call's limits. */
static void stop(void) {
    siginfo_t change;
    kill(resident.pid, SIGSTOP);
    waitid(P_PID, (id_t)resident.pid, &change, WSTOPPED | WEXITED | WNOWAIT);
    waitid(P_PID, (id_t)resident.pid, &change, WSTOPPED | WNOHANG);
}

/* Since it was stopped, has it been continued, or has it ended? */
static bool has_stirred(void) {
    siginfo_t change = {0};
    waitid(P_PID, (id_t)resident.pid, &change, WEXITED | WSTOPPED | WCONTINUED | WNOHANG | WNOWAIT);
    return change.si_pid != 0;
}

struct leftovers {
    uint64_t living, cpu_time;
    bool any;
};

/* They are the children of the runner, the resident and any holder: the rest come up as those die.
 */
static struct leftovers find_leftovers(int signal_number) {
    SCRATCH_ARENA(arena);
    pid_list found = {0};
    children_list(getpid(), &arena, &found);
    if (resident.pid > 0)
        children_list(resident.pid, &arena, &found);
    if (resident.holder)
        children_list(resident.holder, &arena, &found);
    struct leftovers leftovers = {0};
    FOR_EACH (pid, found) {
        if (*pid == resident.pid)
            continue;
        struct process process = {.pid = *pid};
        process_read_times(&process);
        leftovers.any = true;
        leftovers.cpu_time += process.own_time + process.reaped_time;
        leftovers.living += children_is_alive(*pid);
        kill(*pid, signal_number);
    }
    return leftovers;
}

static void pause_for(uint64_t duration) {
    struct timespec time = timespec_of(duration);
    nanosleep(&time, NULL);
}

/* Returns the CPU time of the dead that only the resident can reap. */
static uint64_t end_leftovers(bool with_grace, struct call_report *report) {
    struct leftovers left = find_leftovers(0);
    if (!left.any)
        return 0;
    for (struct grace grace = grace_begin(); with_grace && left.living && grace_left(&grace);) {
        pause_for(5 * MILLISECOND);
        left = find_leftovers(0);
    }
    report->leftovers += left.living;
    /* The dead are reaped last: while they hold their ids, a fork bomb cannot grow back. A pass
     * can miss the children of one that dies during it, so it takes two that find none. */
    for (int clean_passes = 0; clean_passes < 2;) {
        clean_passes = find_leftovers(SIGKILL).living ? 0 : clean_passes + 1;
        if (!clean_passes)
            pause_for(MILLISECOND);
    }
    struct call_report ignored = {0};
    native_reap(&resident.pid, &ignored, NULL);
    return find_leftovers(0).cpu_time;
}

static void evict(void) {
    resident.pid = -1;
    end_leftovers(false, &(struct call_report){0});
}

/* The resident may fill in only what the kernel's own figure rounds away. */
static uint64_t cpu_time_of_resident(uint64_t claimed) {
    struct process process = {.pid = resident.pid};
    if (resident.pid < 0 || !process_read_times(&process))
        return 0;
    bool fits =
        claimed > process.reaped_time && claimed - process.reaped_time < REAPED_TIME_ROUNDING;
    return process.own_time + (fits ? claimed : process.reaped_time);
}

static void serve_call(const struct message *call, struct message *scratch) {
    struct call_report report = {.residence =
                                     resident.pid > 0 ? RESIDENT_REUSED : RESIDENT_STARTED};
    struct errand_answer answer = {0};
    relay_begin_call(&resident.relay, call->fds, !resident.spec.takes_streams);
    if (resident.pid > 0 || start(call, &report)) {
        send_errand(call);
        kill(resident.pid, SIGCONT);
    }
    if (await_answer(&answer, &report, scratch)) {
        stop();
        native_take_status((int)answer.wait_status, &report);
        report.peak_memory =
            answer.peak_memory < init.limits.memory ? answer.peak_memory : init.limits.memory;
    }
    uint64_t unreaped_time = end_leftovers(true, &report);
    if (resident.pid > 0 && has_stirred()) {
        evict();
        unreaped_time = 0;
    }
    relay_end_call(&resident.relay);
    report.cpu_time =
        native_reaped_time() + cpu_time_of_resident(answer.reaped_time) + unreaped_time;
    if (resident.pid < 0)
        report.residence = RESIDENT_GONE;
    resident.holder = 0;
    runner_send_report(&report);
}

static void take_cell(struct message *message) {
    struct reader from = message_reader(message);
    resident.holder = (pid_t)reader_number(&from);
    census_count_with(resident.holder, getpid());
    for (size_t i = 0; i < CELL_FDS; i++)
        resident.cell.fds[i] = take_fd(&message->fds[i]);
}

void resident_serve(const struct resident_spec *spec) {
    resident.spec = *spec;
    resident.cell = message_new(0);
    native_begin();
    if (!relay_open(&resident.relay))
        return;
    struct message call = message_new(MESSAGE_MAX_SIZE), scratch = message_new(MAX_NOTE_SIZE);
    for (;;) {
        call.type = MESSAGE_SIGNAL;
        native_wait(-1, NEVER, &call);
        if (resident.pid > 0 && has_stirred())
            evict();
        if (call.type == MESSAGE_CELL)
            take_cell(&call);
        if (call.type == MESSAGE_CALL)
            serve_call(&call, &scratch);
        message_clear(&call);
    }
}
