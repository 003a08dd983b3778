/* Stands in for a Wasm worker whose guest has broken out of the engine. Its "module" is a line that
 * names a role, and then a step on each line: a system call's number, or "send", and arguments.
 * test_second_wall.py writes them. Each step's result, or minus its errno, is a line of stderr. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/scope.h"
#include "base/text.h"
#include "jail/request.h"

enum { MAX_STEPS = 4096, MAX_ARGUMENTS = 64, MAX_CODE = 1 << 18 };

static long results[MAX_STEPS], *next_result = results;
static int scratch[1 << 14];

static char *from_hex(char *digits) {
    size_t size = strlen(digits) / 2;
    for (size_t i = 0; i < size; i++)
        digits[i] = (char)strtol((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
    digits[size] = '\0';
    return digits;
}

static long value_of(char *word, const struct message *call) {
    long number = strtol(word + 1, NULL, 10);
    switch (*word) {
    case 'x':
        return (long)from_hex(word + 1);
    case '&':
        return (long)scratch;
    case '@':
        return scratch[number];
    case '$':
        return next_result[-number];
    case '#':
        return call->fds[number];
    default:
        return strtol(word, NULL, 10);
    }
}

/* The arguments are a socket, the bytes, their size, and descriptors. */
static long send_packet(const long *arguments, size_t count) {
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(MAX_ARGUMENTS * sizeof(int))];
    } rights = {{CMSG_LEN((count - 3) * sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    for (size_t i = 3; i < count; i++)
        ((int *)CMSG_DATA(&rights.header))[i - 3] = (int)arguments[i];
    // NOLINTNEXTLINE(performance-no-int-to-ptr): all arguments are numbers.
    struct iovec part = {(void *)arguments[1], (size_t)arguments[2]};
    struct msghdr packet = {NULL, 0, &part, 1, &rights, count > 3 ? rights.header.cmsg_len : 0};
    return sendmsg((int)arguments[0], &packet, MSG_NOSIGNAL);
}

static void take_steps(char *steps, const struct message *call, int log) {
    next_result = results;
    for (char *line; (line = strsep(&steps, "\n")) && *line;) {
        const char *name = strsep(&line, " ");
        long given[MAX_ARGUMENTS] = {0};
        size_t count = 0;
        while (line)
            given[count++] = value_of(strsep(&line, " "), call);
        long result = strcmp(name, "send") == 0
                          ? send_packet(given, count)
                          : syscall(strtol(name, NULL, 10), given[0], given[1], given[2], given[3],
                                    given[4], given[5]);
        *next_result = result < 0 ? -errno : result;
        dprintf(log, "%ld\n", *next_result++);
    }
}

/* As a compiler it hands the steps on as they are, unless they are its own. */
static void compile(const struct message *call) {
    SCOPED(buffer_free) struct buffer source = {.limit = MAX_CODE};
    int code = call->fds[CALL_STDOUT];
    if (file_read_all(call->fds[CALL_STDIN], &source) && text_starts(source.data, "compiler"))
        take_steps(strchr(source.data, '\n') + 1, call, code);
    else
        file_write_all(code, source.data, source.length);
}

/* An argument names a file that stands in for its code, which spares a compile. */
static void run(const struct message *call, const text_list *argv) {
    static char code[MAX_CODE];
    int file = argv->count > 1 ? open(argv->at[1], O_RDONLY) : call->fds[CALL_MODULE];
    char *steps = pread(file, code, sizeof code - 1, 0) > 0 ? strchr(code, '\n') : NULL;
    if (steps)
        take_steps(steps + 1, call, call->fds[CALL_STDERR]);
    memset(code, 0, sizeof code);
}

int main(void) {
    signal(SIGPIPE, SIG_IGN);
    SCRATCH_ARENA(arena);
    struct message call = message_new(MESSAGE_MAX_SIZE);
    struct request request;
    while (message_receive(PARENT_SOCKET, &call) && request_decode(&call, &arena, &request)) {
        if (request.header.runner.kind == RUNNER_COMPILER)
            compile(&call);
        else
            run(&call, &request.argv);
        runner_send_report(&(struct call_report){0});
    }
    return 0;
}
