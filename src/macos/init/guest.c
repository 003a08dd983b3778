#include "macos/init/guest.h"

#include <sys/wait.h>

#include "base/scope.h"
#include "jail/init/init.h"
#include "macos/init/self_check.h"

/* Room for the engine's and the WASI host's own frames, beyond a guest's. */
enum { WORKER_STACK = 4 << 20 };

extern char **environ; /* NOLINT(readability-redundant-declaration): not on macOS. */

static struct profile_rules rules;
static const char *worker;
static int to_init; /* In the child. It closes with the exec. */

void guests_configure(struct profile_rules given, const char *worker_path) {
    rules = given;
    worker = worker_path;
}

static _Noreturn void give_up(int exec_error, const char *what, const char *cause) {
    struct guest_failure failure = {exec_error};
    snprintf(failure.detail, sizeof failure.detail, "cannot %s: %s", what, cause);
    _exit(!file_write_all(to_init, &failure, sizeof failure));
}

static void require(bool succeeded, const char *what) {
    if (!succeeded)
        give_up(0, what, strerror(errno));
}

static void lower_limit(int resource, uint64_t value) {
    struct rlimit limit;
    require(getrlimit(resource, &limit) == 0, "read a limit");
    if (value < limit.rlim_max)
        require(
            setrlimit(resource, &(struct rlimit){value < limit.rlim_cur ? value : limit.rlim_cur,
                                                 value}) == 0,
            "set a limit");
}

static void leave_init(const struct runner_spec *spec) {
    require(setsid() >= 0, "start a session");
    umask(init.umask);
    signal(SIGPIPE, SIG_DFL);
    lower_limit(RLIMIT_FSIZE, spec->file_size);
    lower_limit(RLIMIT_CORE, 0);
    /* It counts all of the user's processes, so it only backs up the sampling. */
    if (init.limits.processes != UINT64_MAX)
        lower_limit(RLIMIT_NPROC, init.limits.processes + 2 * tree_count_all_processes());
}

static void confine(struct profile_call call) {
    const char *profile = profile_for_call(rules, call, &init.arena);
    const char *complaint = init.arena.failed ? "out of memory" : kernel_enter_profile(profile);
    if (complaint || self_check_finds_leak())
        give_up(0, "confine the guest",
                complaint ? complaint : "its profile lets it read a file that was not granted");
}

static _Noreturn void become_worker(const struct runner_spec *spec, int socket,
                                    const struct marker *marker) {
    struct rlimit stack;
    require(dup2(socket, PARENT_SOCKET) >= 0 && getrlimit(RLIMIT_STACK, &stack) == 0,
            "prepare a worker");
    stack.rlim_cur = (spec->stack + WORKER_STACK) & ~(uint64_t)0xffff;
    require(setrlimit(RLIMIT_STACK, &stack) == 0, "get that much stack; lower --max-stack");
    confine((struct profile_call){marker->text, .worker = worker, .read_only = spec->read_only});
    execve(worker, (char *const[]){"hutch-wasm", NULL}, (char *const[]){NULL});
    give_up(0, "run hutch-wasm", strerror(errno));
}

static _Noreturn void become_program(const struct request *request, const int *streams,
                                     const struct marker *marker) {
    for (int stream = CALL_STDIN; stream <= CALL_STDERR; stream++)
        require(dup2(streams[stream], stream) >= 0, "pass on stdin, stdout and stderr");
    char terminal[PATH_MAX];
    bool has_terminal = request->header.terminal;
    require(!has_terminal ||
                (ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0 && kernel_path_of(STDIN_FILENO, terminal)),
            "take the terminal");
    require(chdir(init.plan.current_dir) == 0, "enter the work dir");
    require(setrlimit(RLIMIT_NOFILE, &init.open_files) == 0, "set a limit");
    confine((struct profile_call){marker->text, has_terminal ? terminal : NULL,
                                  .may_spawn = request->header.runner.spawn});
    /* As in a shell, a script needs no #! line. */
    environ = (char **)request->env.at;
    execvp(request->program, (char **)request->argv.at);
    give_up(errno, "run it", "");
}

pid_t guest_start(const struct request *request, const int *fds, const struct marker *marker,
                  struct guest_failure *failure) {
    int ends[2] = {-1, -1};
    pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    SCOPED(drop_fd) int from_child = ends[0];
    to_init = ends[1];
    if (child == 0) {
        leave_init(&request->header.runner);
        if (request->header.runner.kind == RUNNER_NATIVE)
            become_program(request, fds, marker);
        become_worker(&request->header.runner, *fds, marker);
    }
    drop_fd(&to_init);
    *failure = (struct guest_failure){0};
    if (child < 0)
        snprintf(failure->detail, sizeof failure->detail,
                 "cannot start the call: %s; run fewer at once", strerror(errno));
    else if (read(from_child, failure, sizeof *failure) == 0)
        return child;
    else
        waitpid(child, NULL, 0);
    return -1;
}
