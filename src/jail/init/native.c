#include "jail/init/native.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/scheduler.h"
#include "base/scope.h"
#include "jail/init/children.h"
#include "jail/init/grace.h"
#include "jail/init/init.h"
#include "jail/init/undertaker.h"
#include "jail/landlock.h"
#include "jail/request.h"

struct spawn {
    const struct request *request;
    const int *fds;
    int channel;
    const char **shell_argv;
    const char *failed_step; /* NULL if the exec itself failed. */
    int failure;
};

static int child_signals;

static const char *prepare(const struct spawn *spawn) {
    if ((spawn->request->header.terminal ? setsid() : setpgid(0, 0)) < 0)
        return "start a process group";
    for (int stream = CALL_STDIN; stream <= CALL_STDERR; stream++)
        if (dup2(spawn->fds[stream], stream) < 0)
            return "pass on stdin, stdout and stderr";
    if (spawn->request->header.terminal && ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0)
        return "take the terminal";
    if (chdir(init.plan.current_dir) < 0)
        return "enter the work dir";
    if (!init_has_own_root() && prctl(PR_SET_PDEATHSIG, SIGKILL, 0L, 0L, 0L) < 0)
        return "tie a guest to its runner";
    if (init.limits.kind != JAIL_SUBPROCESS && !landlock_enter(init.divider))
        return "enter Landlock";
    if (spawn->channel >= 0 &&
        (dup2(spawn->channel, RESIDENT_CHANNEL) < 0 || fcntl(RESIDENT_CHANNEL, F_SETFD, 0) < 0))
        return "pass on a socket";
    scheduler_set_slice(0);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    return NULL;
}

/* Leaves errno as the failed exec set it. */
static bool is_binary(const char *path) {
    char start[80];
    SCOPED(drop_fd) int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, start, sizeof start);
    errno = ENOEXEC;
    return size > 0 && memchr(start, 0, (size_t)size);
}

/* Runs in the runner's memory, so it makes system calls and nothing else. */
__attribute__((no_sanitize("address"))) static int become_guest(void *argument) {
    struct spawn *spawn = argument;
    const struct request *request = spawn->request;
    spawn->failed_step = prepare(spawn);
    if (!spawn->failed_step)
        execve(request->program, (char **)request->argv.at, (char **)request->env.at);
    if (!spawn->failed_step && errno == ENOEXEC && spawn->shell_argv &&
        !is_binary(request->program))
        execve(spawn->shell_argv[0], (char **)spawn->shell_argv, (char **)request->env.at);
    spawn->failure = errno;
    return 127;
}

/* As in a shell, a script needs no #! line. */
static const char **argv_for_shell(const struct request *request, struct arena *arena) {
    const char **argv = (const char **)arena_take(arena, (request->argv.count + 2) * sizeof *argv);
    if (!argv)
        return NULL;
    memcpy((void *)(argv + 1), (void *)request->argv.at, (request->argv.count + 1) * sizeof *argv);
    argv[0] = "/bin/sh";
    argv[1] = request->program;
    return argv;
}

pid_t native_spawn(const struct message *call, const int *streams, int channel,
                   struct call_report *report) {
    SCRATCH_ARENA(arena);
    struct request request;
    struct spawn spawn = {.request = &request, .fds = streams, .channel = channel};
    pid_t guest = -1;
    if (request_decode(call, &arena, &request)) {
        static alignas(16) char stack[16 << 10];
        spawn.shell_argv = argv_for_shell(&request, &arena);
        guest = clone(become_guest, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &spawn);
    }
    if (guest >= 0 && !spawn.failure)
        return guest;
    report->outcome = HUTCH_ERROR;
    report->failure = spawn.failed_step ? FAILED_INTERNAL : FAILED_EXEC;
    report->code = (uint64_t)(guest < 0 ? errno : spawn.failure);
    if (spawn.failed_step)
        runner_send_note(NOTE_DETAIL, arena_format(&arena, "cannot %s: %s", spawn.failed_step,
                                                   strerror(spawn.failure)));
    return -1;
}

void native_take_status(int status, struct call_report *report) {
    report->outcome = WIFEXITED(status) ? HUTCH_EXITED : HUTCH_SIGNALED;
    report->code = (uint64_t)(WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

bool native_reap(pid_t *guest, struct call_report *report, uint64_t *count) {
    int status;
    struct rusage usage;
    pid_t child;
    while ((child = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0) {
        uint64_t peak = (uint64_t)usage.ru_maxrss << 10;
        if (peak > report->peak_memory)
            report->peak_memory = peak;
        if (count)
            ++*count;
        /* A guest that asks to be traced makes its parent see its stops. */
        if (WIFSTOPPED(status))
            kill(child, SIGKILL);
        else if (child == *guest) {
            native_take_status(status, report);
            *guest = -1;
        }
    }
    return child == 0;
}

void native_fill_events(struct pollfd events[NATIVE_EVENTS]) {
    events[NATIVE_CHILDREN] = (struct pollfd){child_signals, POLLIN, 0};
    events[NATIVE_INIT] = (struct pollfd){PARENT_SOCKET, POLLIN, 0};
}

void native_take_events(const struct pollfd events[NATIVE_EVENTS], pid_t guest,
                        struct message *into) {
    struct signalfd_siginfo info;
    if (events[NATIVE_CHILDREN].revents && read(child_signals, &info, sizeof info) < 0 &&
        errno != EAGAIN)
        undertaker_exit();
    if (!events[NATIVE_INIT].revents)
        return;
    if (!message_receive(PARENT_SOCKET, into))
        undertaker_exit();
    struct reader from = message_reader(into);
    if (into->type == MESSAGE_SIGNAL && guest > 0)
        kill(-guest, (int)reader_number(&from));
}

void native_wait(pid_t guest, uint64_t longest, struct message *into) {
    struct pollfd events[NATIVE_EVENTS];
    native_fill_events(events);
    struct timespec timeout = timespec_of(longest);
    if (ppoll(events, COUNT(events), longest == NEVER ? NULL : &timeout, NULL) > 0)
        native_take_events(events, guest, into);
}

/* The dead are reaped last: while they hold their ids, a fork bomb cannot grow back. */
static void end_leftovers(struct call_report *report, struct message *scratch) {
    pid_t none = -1;
    struct grace grace = grace_begin();
    for (uint64_t left; (left = grace_left(&grace));) {
        native_wait(none, left, scratch);
        if (!native_reap(&none, report, NULL))
            return;
    }
    do {
        while (children_kill(NULL))
            native_wait(none, 5 * MILLISECOND, scratch);
    } while (native_reap(&none, report, &report->leftovers));
}

uint64_t native_reaped_time(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
           (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * MICROSECOND;
}

/* A program that suspends itself, as some editors do on Ctrl-Z, has no shell above it to resume it,
 * and the caller's terminal would be left raw and deaf. `last` is the last that init said. */
static void resume_if_self_suspended(pid_t guest, const struct message *last) {
    struct reader from = message_reader(last);
    if (last->type == MESSAGE_SIGNAL && reader_number(&from) == SIGSTOP)
        return;
    siginfo_t change = {0};
    waitid(P_PID, (id_t)guest, &change, WSTOPPED | WNOHANG | WNOWAIT);
    if (change.si_code == CLD_STOPPED)
        kill(-guest, SIGCONT);
}

static void serve_call(struct message *message) {
    struct call_report report = {0};
    struct call_header header;
    struct reader from = message_reader(message);
    reader_take(&from, &header, sizeof header);
    pid_t guest = native_spawn(message, message->fds, -1, &report);
    message_clear(message);
    bool has_children;
    do {
        if (guest > 0)
            native_wait(guest, NEVER, message);
        has_children = native_reap(&guest, &report, NULL);
        if (guest > 0 && header.terminal)
            resume_if_self_suspended(guest, message);
    } while (guest > 0 && has_children);
    if (has_children)
        end_leftovers(&report, message);
    report.cpu_time = native_reaped_time();
    runner_send_report(&report);
}

void native_begin(void) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    child_signals = signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);
    if (child_signals < 0)
        undertaker_exit();
}

void native_serve(void) {
    native_begin();
    SCOPED(message_free) struct message message = message_new(MESSAGE_MAX_SIZE);
    while (message_receive(PARENT_SOCKET, &message))
        if (message.type == MESSAGE_CALL)
            serve_call(&message);
}
