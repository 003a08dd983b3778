/* hutch-wasm and hutch-component: workers in the jail. Each compiles one file, or serves calls of
 * one. They are two programs so that a module does not pay for loading the host of components. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/platform.h"
#include "base/scope.h"
#include "wasm/compile.h"
#include "wasm/engine.h"
#include "wasm/instance.h"

static wasm_engine_t *engine;
static bool prepared;

/* By path, so that the engine maps the code and shares its data pages between instances. */
static bool prepare(int code, struct call_report *report) {
    char path[32];
    snprintf(path, sizeof path, IS_FOR_MACOS ? "/dev/fd/%d" : "/proc/self/fd/%d", code);
    return instance_prepare(engine, path, report);
}

static void serve(struct message *message, const struct request *request) {
    struct call_report report = {0};
    if (!engine)
        engine = engine_new(&request->header.runner);
    if (request->header.runner.kind == RUNNER_COMPILER)
        compile_module(engine, message->fds[CALL_STDIN], message->fds[CALL_STDOUT], &report);
    else if (!prepared)
        prepared = prepare(message->fds[CALL_MODULE], &report);
    if (prepared)
        instance_run(engine, request, message->fds, &report);
    /* Init stops a worker soon after its report, and one that may write at once. */
    if (prepared && !request->header.runner.read_only)
        instance_free();
    report.cpu_time = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    runner_send_report(&report);
    if (prepared)
        instance_free();
}

int main(void) {
    prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L);
    /* The guest gets EFBIG instead. */
    signal(SIGXFSZ, SIG_IGN);
    SCOPED(message_free) struct message message = message_new(MESSAGE_MAX_SIZE);
    while (message_receive(PARENT_SOCKET, &message)) {
        SCRATCH_ARENA(arena);
        struct request request;
        if (message.type != MESSAGE_CALL || !request_decode(&message, &arena, &request))
            return 1;
        serve(&message, &request);
        message_clear(&message);
    }
    fprintf(stderr, "%s is a part of hutch, and is not run by hand\n",
            program_invocation_short_name);
    return 2;
}
