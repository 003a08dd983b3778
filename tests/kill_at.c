/* kill_at N PROGRAM [ARG...] kills the program as it enters its Nth system call. If it ends before
 * that, this prints how many it made. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    pid_t child = argc > 2 ? fork() : -1;
    if (child == 0 && ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
        execv(argv[2], argv + 2);
    if (child <= 0)
        return 2;
    /* The exec stops it once, and each call as it enters and as it leaves. */
    long last = 2 * strtol(argv[1], NULL, 10), stops = 0;
    int status;
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
        if (++stops == last)
            kill(child, SIGKILL);
        else
            ptrace(PTRACE_SYSCALL, child, NULL, NULL);
    }
    if (WIFSIGNALED(status))
        return 128 + WTERMSIG(status);
    printf("%ld\n", stops / 2);
    return WEXITSTATUS(status);
}
