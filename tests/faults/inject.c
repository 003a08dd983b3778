/* inject LOG SECONDS FAULT PROGRAM [ARG...] runs a program's whole tree under ptrace, brings one
 * fault about, and waits until all of the tree has ended or the seconds have passed.
 *
 * A task is named by its descent: 1.2 is the second thread or child of the program. FAULT is one of
 *   none
 *   list                          log each system call
 *   TASK NUMBER NTH fail ERRNO    fail the task's Nth system call of that number
 *   TASK NUMBER NTH kill VICTIM   kill another task's process at that moment */
#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_TASKS = 1024, NAME_SIZE = 64 };

static struct task {
    pid_t id;
    char name[NAME_SIZE], program[NAME_SIZE];
    int children;
    bool is_held; /* It stopped before its parent's event had named it. */
    bool is_failing;
} tasks[MAX_TASKS];
static size_t task_count;

static struct {
    char task[NAME_SIZE], number[NAME_SIZE], nth[NAME_SIZE], action[NAME_SIZE], object[NAME_SIZE];
    long seen;
    bool has_happened;
} fault;
static bool lists_calls;
static FILE *journal;

static struct task *task_of(pid_t id) {
    for (struct task *task = tasks; task < tasks + task_count; task++)
        if (task->id == id)
            return task;
    if (task_count == MAX_TASKS)
        abort();
    tasks[task_count] = (struct task){id, .program = "unknown"};
    return &tasks[task_count++];
}

static long number_in(const char *text) {
    return strtol(text, NULL, 10);
}

static void resume(struct task *task, long signal_number) {
    bool steps = lists_calls || task->is_failing ||
                 (!fault.has_happened && strcmp(task->name, fault.task) == 0);
    task->is_held = false;
    ptrace(steps ? PTRACE_SYSCALL : PTRACE_CONT, task->id, 0L, signal_number);
}

/* On entry this cancels the call, and on exit it sets the result. */
static void fail_call(pid_t id, bool is_entry) {
    struct user_regs_struct registers;
    struct iovec all = {&registers, sizeof registers};
    unsigned long long result = (unsigned long long)-number_in(fault.object);
    ptrace(PTRACE_GETREGSET, id, (long)NT_PRSTATUS, &all);
#ifdef __x86_64__
    *(is_entry ? &registers.orig_rax : &registers.rax) = is_entry ? -1ULL : result;
#else
    if (is_entry)
        ptrace(PTRACE_SETREGSET, id, (long)NT_ARM_SYSTEM_CALL,
               &(struct iovec){&(int){-1}, sizeof(int)});
    registers.regs[0] = result;
#endif
    ptrace(PTRACE_SETREGSET, id, (long)NT_PRSTATUS, &all);
}

static void bring_fault_about(struct task *at) {
    fault.has_happened = true;
    at->is_failing = strcmp(fault.action, "fail") == 0;
    if (at->is_failing) {
        fail_call(at->id, true);
        fputs("injected\n", journal);
    }
    for (struct task *task = tasks; task < tasks + task_count; task++) {
        if (!at->is_failing && task->id && strcmp(task->name, fault.object) == 0 &&
            kill(task->id, SIGKILL) == 0)
            fputs("injected\n", journal);
        if (task->is_held)
            resume(task, 0);
    }
}

static void see_call(struct task *task) {
    struct __ptrace_syscall_info call = {0};
    ptrace(PTRACE_GET_SYSCALL_INFO, task->id, sizeof call, &call);
    if (task->is_failing)
        fail_call(task->id, false);
    task->is_failing = false;
    if (call.op != PTRACE_SYSCALL_INFO_ENTRY)
        return;
    if (lists_calls)
        fprintf(journal, "call %s %s %ld\n", task->name, task->program, (long)call.entry.nr);
    else if ((long)call.entry.nr == number_in(fault.number) && ++fault.seen == number_in(fault.nth))
        bring_fault_about(task);
}

static const char *read_link(pid_t id, const char *name) {
    static char target[PATH_MAX];
    char path[NAME_SIZE];
    snprintf(path, sizeof path, "/proc/%d/%s", id, name);
    ssize_t size = readlink(path, target, sizeof target - 1);
    target[size < 0 ? 0 : size] = '\0';
    return target;
}

/* Logs how a task is confined, as the kernel tells it. */
static void portray(const struct task *task) {
    static const char *const files[] = {"status", "limits", "mountinfo"};
    static const char *const spaces[] = {"ns/user", "ns/mnt", "ns/pid", "ns/net", "ns/ipc"};
    char path[NAME_SIZE], line[PATH_MAX];
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        snprintf(path, sizeof path, "/proc/%d/%s", task->id, files[i]);
        FILE *file = fopen(path, "re");
        while (file && fgets(line, sizeof line, file))
            fprintf(journal, "%s %s %s", files[i], task->program, line);
        if (file)
            fclose(file);
    }
    for (size_t i = 0; i < sizeof spaces / sizeof *spaces; i++)
        fprintf(journal, "namespace %s %s\n", task->program, read_link(task->id, spaces[i]));
}

static void see_exec(struct task *task) {
    const char *program = read_link(task->id, "exe");
    if (*program) /* It may have been killed. */
        snprintf(task->program, sizeof task->program, "%s", basename(program));
    if (strcmp(task->program, "fault_probe") == 0 || strcmp(task->program, "hutch-wasm") == 0)
        portray(task);
}

static void see_birth(struct task *parent, int event) {
    unsigned long id;
    if (ptrace(PTRACE_GETEVENTMSG, parent->id, 0L, &id) < 0)
        return;
    struct task *child = task_of((pid_t)id);
    char name[2 * NAME_SIZE];
    snprintf(name, sizeof name, "%s.%d", parent->name, ++parent->children);
    memcpy(child->name, name, NAME_SIZE - 1);
    memcpy(child->program, parent->program, NAME_SIZE);
    fprintf(journal, "%s %s\n", event == PTRACE_EVENT_CLONE ? "thread" : "process", child->name);
    /* The gate confines itself, and only its threads serve. */
    if (parent->children == 1 && strcmp(parent->program, "hutch-gate") == 0)
        portray(parent);
    if (child->is_held)
        resume(child, 0);
}

static void see_stop(struct task *task, int status) {
    int event = status >> 16, signal_number = WSTOPSIG(status);
    bool is_call = signal_number == (SIGTRAP | 0x80);
    if (is_call)
        see_call(task);
    else if (event == PTRACE_EVENT_EXEC)
        see_exec(task);
    else if (event && event != PTRACE_EVENT_STOP)
        see_birth(task, event);

    if (!*task->name && !fault.has_happened)
        task->is_held = true;
    else if (event == PTRACE_EVENT_STOP && signal_number != SIGTRAP)
        ptrace(PTRACE_LISTEN, task->id, 0L, 0L);
    else
        resume(task, is_call || event ? 0 : signal_number);
}

static void interrupt_wait(__attribute__((unused)) int number) {
}

/* The program begins once it is traced. */
static pid_t start(char **argv) {
    pid_t child = fork();
    if (child == 0 && raise(SIGSTOP) == 0)
        execvp(argv[0], argv);
    long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                   PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
    if (child <= 0 || waitpid(child, NULL, WUNTRACED) < 0 ||
        ptrace(PTRACE_SEIZE, child, 0L, options) < 0 || kill(child, SIGCONT) < 0)
        _exit(2);
    return child;
}

int main(int argc, char **argv) {
    journal = argc > 4 ? fopen(argv[1], "we") : NULL;
    if (!journal || prctl(PR_SET_CHILD_SUBREAPER, 1L, 0L, 0L, 0L) < 0)
        return 2;
    lists_calls = strcmp(argv[3], "list") == 0;
    sscanf(argv[3], "%63s %63s %63s %63s %63s", fault.task, fault.number, fault.nth, fault.action,
           fault.object);
    tasks[task_count++] = (struct task){start(argv + 4), "1", "inject"};
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt_wait}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{.tv_sec = 1}, {.tv_sec = number_in(argv[2])}},
              NULL);

    int status;
    for (pid_t id; (id = waitpid(-1, &status, __WALL)) > 0;) {
        struct task *task = task_of(id);
        if (WIFSTOPPED(status)) {
            see_stop(task, status);
            continue;
        }
        /* An orphan's end may be told twice. */
        if (*task->name)
            fprintf(journal, "end %s %s %d\n", task->name, task->program,
                    WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
        *task = (struct task){0};
    }
    bool has_hung = errno == EINTR;
    for (const struct task *task = tasks; has_hung && task < tasks + task_count; task++)
        if (task->id)
            fprintf(journal, "left %s %s\n", task->name, task->program);
    return fclose(journal) != 0;
}
