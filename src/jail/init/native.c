#include "jail/init/native.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/scheduler.h"
#include "base/scope.h"
#include "jail/init/children.h"
#include "jail/init/init.h"
#include "jail/landlock.h"
#include "jail/request.h"

/* The far end of `cmd > >(tee log)` is still writing when the shell exits. */
#define LEFTOVER_GRACE (100 * MILLISECOND)

struct spawn {
    const struct request *request;
    const int *fds;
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
    if (!landlock_enter(init.divider))
        return "enter Landlock";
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

/* Returns the guest's id, or -1 with the reason in `report`. */
static pid_t spawn_guest(const struct message *call, struct call_report *report) {
    SCRATCH_ARENA(arena);
    struct request request;
    struct spawn spawn = {.request = &request, .fds = call->fds};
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

/* Returns false once no child is left. Sets `*guest` to -1 when that one has ended. */
static bool reap(pid_t *guest, struct call_report *report, uint64_t *count) {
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
            report->outcome = WIFEXITED(status) ? HUTCH_EXITED : HUTCH_SIGNALED;
            report->code = (uint64_t)(WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
            *guest = -1;
        }
    }
    return child == 0;
}

/* Waits for a child to end, passing signals on to `guest` meanwhile. */
static void wait_a_while(pid_t guest, uint64_t longest, struct message *scratch) {
    struct pollfd events[] = {{child_signals, POLLIN, 0}, {PARENT_SOCKET, POLLIN, 0}};
    struct timespec timeout = timespec_of(longest);
    if (ppoll(events, COUNT(events), longest == NEVER ? NULL : &timeout, NULL) <= 0)
        return;
    struct signalfd_siginfo info;
    if (events[0].revents && read(child_signals, &info, sizeof info) < 0 && errno != EAGAIN)
        _exit(1);
    if (!events[1].revents)
        return;
    if (!message_receive(PARENT_SOCKET, scratch))
        _exit(1);
    struct reader from = message_reader(scratch);
    if (scratch->type == MESSAGE_SIGNAL && guest > 0)
        kill(-guest, (int)reader_number(&from));
}

/* The dead are reaped last: while they hold their ids, a fork bomb cannot grow back. */
static void end_leftovers(struct call_report *report, struct message *scratch) {
    pid_t none = -1;
    uint64_t deadline = clock_now() + LEFTOVER_GRACE;
    for (uint64_t left; (left = clock_left(clock_now(), deadline));) {
        wait_a_while(none, left, scratch);
        if (!reap(&none, report, NULL))
            return;
    }
    do {
        while (children_kill(NULL))
            wait_a_while(none, 5 * MILLISECOND, scratch);
    } while (reap(&none, report, &report->leftovers));
}

static uint64_t cpu_time_of_children(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
           (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * MICROSECOND;
}

static void serve_call(struct message *message) {
    struct call_report report = {0};
    pid_t guest = spawn_guest(message, &report);
    message_clear(message);
    bool has_children;
    do {
        if (guest > 0)
            wait_a_while(guest, NEVER, message);
        has_children = reap(&guest, &report, NULL);
    } while (guest > 0 && has_children);
    if (has_children)
        end_leftovers(&report, message);
    report.cpu_time = cpu_time_of_children();
    runner_send_report(&report);
}

void native_serve(void) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    child_signals = signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);
    SCOPED(message_free) struct message message = message_new(MESSAGE_MAX_SIZE);
    while (child_signals >= 0 && message_receive(PARENT_SOCKET, &message))
        if (message.type == MESSAGE_CALL)
            serve_call(&message);
}
