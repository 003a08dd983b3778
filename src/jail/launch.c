#include "jail/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/scheduler.h"
#include "base/scope.h"
#include "jail/protocol.h"

/* All are confined to the new user namespace, and no guest gets any. */
static const int init_capabilities[] = {
    CAP_SYS_ADMIN,    CAP_NET_ADMIN, CAP_NET_BIND_SERVICE, CAP_SETPCAP,    CAP_SYS_PTRACE,
    CAP_DAC_OVERRIDE, CAP_FOWNER,    CAP_SETFCAP,          CAP_SYS_CHROOT,
};

struct launch {
    const char *program;
    char *const *argv, *const *env;
    int namespaces;
    int socket, complaints;
    int failure; /* The child's errno. */
};

/* An exec drops capabilities unless they are ambient, since the user is not yet mapped. */
static bool keep_capabilities(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    for (size_t i = 0; i < COUNT(init_capabilities); i++)
        sets[0].permitted |= 1U << init_capabilities[i];
    sets[0].effective = sets[0].inheritable = sets[0].permitted;
    bool kept = syscall(SYS_capset, &header, sets) == 0;
    for (size_t i = 0; kept && i < COUNT(init_capabilities); i++)
        kept = prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, init_capabilities[i], 0L, 0L) == 0;
    return kept;
}

/* Either may have one of the three numbers already, so both are first moved clear of them. */
static bool give_streams(int socket, int output) {
    socket = fcntl(socket, F_DUPFD, STDERR_FILENO + 1);
    output = fcntl(output, F_DUPFD, STDERR_FILENO + 1);
    return socket >= 0 && output >= 0 && syscall(SYS_dup3, socket, PARENT_SOCKET, 0) >= 0 &&
           syscall(SYS_dup3, output, STDOUT_FILENO, 0) >= 0 &&
           syscall(SYS_dup3, output, STDERR_FILENO, 0) >= 0 &&
           syscall(SYS_close_range, STDERR_FILENO + 1, UINT_MAX, 0) == 0;
}

/* Runs in the embedder's memory, so it makes system calls and nothing else, and past any
 * wrapper that keeps track of descriptors. The exec leaves that memory, the environment and every
 * other descriptor behind. */
__attribute__((no_sanitize("address", "thread"))) static int become_program(void *argument) {
    struct launch *launch = argument;
    scheduler_ask_short_slice();
    if (launch->complaints >= 0)
        setpgid(0, 0);
    int output = launch->complaints < 0 ? (int)syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR)
                                        : launch->complaints;
    if (output >= 0 && (!launch->namespaces || keep_capabilities()) &&
        give_streams(launch->socket, output))
        execve(launch->program, launch->argv, launch->env);
    launch->failure = errno;
    return 1;
}

/* Returns -1 if no process was made. Leaves the cause of any failure in errno, or zero. */
static int start(struct launch launch, int *pidfd) {
    alignas(16) char stack[16 << 10];
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int flags = CLONE_VM | CLONE_VFORK | CLONE_PIDFD | launch.namespaces;
    int child = clone(become_program, stack + sizeof stack, flags | SIGCHLD, &launch, pidfd);
    int cause = child < 0 ? errno : launch.failure;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (child < 0)
        *pidfd = -1;
    errno = cause;
    return child;
}

hutch_status launch_program(const char *program, char *const *argv, char *const *env, int socket,
                            int complaints, int *pidfd, hutch_error *err) {
    start((struct launch){program, argv, env, 0, socket, complaints}, pidfd);
    if (errno)
        return error_set(err, HUTCH_SYSTEM, "cannot run %s: %m; %s", program,
                         errno == ENOENT || errno == EACCES ? "install Hutch again"
                                                            : "run fewer at once");
    return HUTCH_OK;
}

/* ECHILD is fine: an embedder that reaps all its children has waited in our place. */
static siginfo_t await_exit(int pidfd, int options) {
    siginfo_t info = {0};
    while (pidfd >= 0 && waitid(P_PIDFD, (id_t)pidfd, &info, WEXITED | options) < 0 &&
           errno == EINTR)
        continue;
    return info;
}

/* A bwrap that dies early leaves a child that waits for it for ever. Until it is reaped, no other
 * group can have its id. */
void launch_await_end(int *pidfd) {
    siginfo_t end = await_exit(*pidfd, WNOWAIT);
    if (end.si_pid > 1 && end.si_status)
        kill(-end.si_pid, SIGKILL);
    await_exit(*pidfd, 0);
    drop_fd(pidfd);
}

hutch_status launch_init(const char *program_dir, __attribute__((unused)) const struct view *view,
                         int socket, struct jail *jail, hutch_error *err) {
    char program[PATH_MAX];
    snprintf(program, sizeof program, "%s/hutch-init", program_dir);
    int namespaces =
        jail->enforcer->kind == JAIL_NAMESPACES ? CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID : 0;
    int child = start((struct launch){program, (char *const[]){"hutch-init", NULL},
                                      (char *const[]){NULL}, namespaces, socket, -1},
                      &jail->process);
    int cause = errno;
    if (cause == EAGAIN || (error_is_shortage(cause) && cause != ENOSPC))
        return error_set(err, HUTCH_SYSTEM, "cannot start a sandbox: %m; run fewer at once");
    if (child < 0)
        return error_set(err, HUTCH_UNSUPPORTED,
                         "cannot make a user namespace: %m; raise the sysctl "
                         "user.max_user_namespaces, set kernel.unprivileged_userns_clone to 1, or "
                         "let this container make namespaces");
    if (cause)
        return error_set(err, cause == EPERM ? HUTCH_UNSUPPORTED : HUTCH_SYSTEM,
                         "cannot run %s: %m; it must lie beside the hutch program, in folders "
                         "that the caller's own user may enter",
                         program);
    return HUTCH_OK;
}
