/* hutch-init on macOS. It is itself unconfined: it makes the sandbox's folders, starts each call
 * under a profile, and cleans up when the supervisor goes. */
#include "base/folder.h"
#include "base/path.h"
#include "jail/init/init.h"
#include "jail/init/own_folders.h"
#include "jail/init/own_root.h"
#include "macos/init/calls.h"
#include "macos/init/guest.h"
#include "macos/init/self_check.h"
#include "macos/protocol.h"

enum { MOST_OPEN_FILES = 10240 }; /* macOS refuses more, though it sets no hard limit. */

struct init init;

static int own_parent = -1, wake_up[2];

static void clean_up(void) {
    calls_end();
    if (own_parent >= 0)
        folder_remove(own_parent, path_name(init.limits.own_root));
}

void init_fail(hutch_status kind, const char *format, ...) {
    hutch_error error = {kind};
    va_list values;
    va_start(values, format);
    vsnprintf(error.message, sizeof error.message, format, values);
    va_end(values);
    clean_up();
    _exit(1 + !message_send(PARENT_SOCKET, MESSAGE_FAILED, &error, sizeof error, NULL, 0));
}

int must(long result, const char *what) {
    if (result < 0)
        init_fail(HUTCH_SYSTEM, "cannot %s: %m", what);
    return (int)result;
}

static void pass_to_loop(int number) {
    int saved = errno;
    (void)!write(wake_up[1], &(char){(char)number}, 1);
    errno = saved;
}

/* The caller may have blocked or ignored some, which guests must not inherit. */
static void take_over_signals(void) {
    must(pipe2(wake_up, O_CLOEXEC | O_NONBLOCK), "watch for signals");
    for (int number = 1; number < NSIG; number++) {
        bool is_wanted =
            number == SIGCHLD || number == SIGTERM || number == SIGINT || number == SIGHUP;
        sigaction(number,
                  &(struct sigaction){.sa_handler = is_wanted ? pass_to_loop : SIG_DFL,
                                      .sa_flags = SA_RESTART},
                  NULL);
    }
    signal(SIGPIPE, SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void leave_caller(void) {
    must(syscall(SYS_close_range, LIFELINE + 1, UINT_MAX, 0), "close descriptors");
    must(fcntl(LIFELINE, F_SETFD, FD_CLOEXEC), "keep a descriptor from guests");
    must(setsid(), "leave the caller's session");
    must(chdir("/"), "enter the root");
    take_over_signals();
    init.umask = umask(0);
    must(getrlimit(RLIMIT_NOFILE, &init.open_files), "read the limit on open files");
    rlim_t most = init.open_files.rlim_max;
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){most < MOST_OPEN_FILES ? most : MOST_OPEN_FILES, most});
}

static void receive_plan(void) {
    static struct message message;
    message = message_new(MESSAGE_MAX_SIZE);
    must(message_receive(PARENT_SOCKET, &message) ? 0 : -1, "hear from the supervisor");
    struct reader from = message_reader(&message);
    bool is_read = plan_decode(&from, &init.arena, &init.plan);
    struct profile_rules rules = {reader_text(&from)};
    rules.writing = reader_text(&from);
    guests_configure(rules, reader_text(&from));
    if (!is_read || from.failed)
        init_fail(HUTCH_SYSTEM, "cannot read the sandbox's plan");
}

static void furnish(void) {
    const char *path = init.limits.own_root;
    SCOPED(drop_fd) int parent = file_open(AT_FDCWD, path_parent(&init.arena, path), O_PATH | O_DIRECTORY,
                                 RESOLVE_NO_SYMLINKS);
    own_root_sweep(must(parent, "open the sandboxes' folder"));
    int root = own_root_claim(parent, path_name(path)); /* Held until the end, for its lock. */
    own_parent = take_fd(&parent);
    own_folders_make(root);
    own_files_make(root);
    self_check(root);
}

int main(void) {
    pid_t supervisor = getppid();
    SCOPED(message_free) struct message limits = message_new(sizeof init.limits);
    if (!message_receive(PARENT_SOCKET, &limits) || limits.body.length != sizeof init.limits) {
        fputs("hutch-init is a part of hutch, and is not run by hand\n", stderr);
        return 2;
    }
    memcpy(&init.limits, limits.body.data, sizeof init.limits);
    leave_caller();
    receive_plan();
    furnish();
    if (message_send(PARENT_SOCKET, MESSAGE_READY, NULL, 0, NULL, 0))
        calls_serve(wake_up[0], supervisor);
    clean_up();
    return 0;
}
