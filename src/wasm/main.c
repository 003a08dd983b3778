/* hutch-wasm: a worker in the jail. It compiles one module, or serves calls of one module. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/scope.h"
#include "wasm/compile.h"
#include "wasm/engine.h"
#include "wasm/instance.h"

static wasm_engine_t *engine;
static wasmtime_instance_pre_t *prepared;

static void serve(struct message *message, const struct request *request) {
    struct call_report report = {0};
    wasmtime_store_t *store = NULL;
    if (!engine)
        engine = engine_new(&request->header.runner);
    if (request->header.runner.kind == RUNNER_COMPILER)
        compile_module(engine, message->fds[CALL_STDIN], message->fds[CALL_STDOUT], &report);
    else if (!prepared)
        prepared = instance_prepare(engine, message->fds[CALL_MODULE], &report);
    if (prepared)
        store = instance_run(engine, prepared, request, message->fds, &report);
    report.cpu_time = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    runner_send_report(&report);
    if (store)
        wasmtime_store_delete(store);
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
    fputs("hutch-wasm is a part of hutch, and is not run by hand\n", stderr);
    return 2;
}
