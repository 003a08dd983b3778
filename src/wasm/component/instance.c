/* hutch-component's side of instance.h: WASI 0.2 commands, run by the glue. */
#include "wasm/instance.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/scope.h"
#include "gate/protocol.h"
#include "wasm/component/glue.h"
#include "wasm/component/http.h"
#include "wasm/failure.h"

static struct component_command *command;
static struct component_store *store;
static atomic_uint listen_notes;
static atomic_bool met_file_size;

static void on_file_size(int signal_number) {
    (void)signal_number;
    met_file_size = true;
}

static void note_listen(const char *protocol, const char *address) {
    char target[128];
    snprintf(target, sizeof target, "%s://%s", protocol, address);
    if (atomic_fetch_add(&listen_notes, 1) < MAX_RUNNER_NOTES / 2)
        runner_send_note(NOTE_LISTEN_REFUSED, target);
}

static void give_up(const char *reason) {
    char text[512];
    snprintf(text, sizeof text, "the component's host failed: %s%s", reason,
             strstr(reason, "spawn") ? "; raise --max-processes" : "");
    struct call_report report = {0};
    fail_with_text(&report, FAILED_INTERNAL, text);
    runner_send_report(&report);
    _exit(1);
}

static const struct component_host host = {
    .limits =
        {
            .instances = 1024,
            .memories = 64,
            .tables = 1024,
            .table_elements = 1 << 20,
            .resources = 1 << 16,
            .threads = 64,
            .host_call_size = 64 << 20,
            .random_size = 16 << 20,
            .header_size = WEB_MAX_HEAD,
            .request_body_size = WEB_MAX_BODY,
        },
    .send = http_send,
    .note_listen = note_listen,
    .give_up = give_up,
};

bool instance_prepare(wasm_engine_t *engine, const char *code, struct call_report *report) {
    /* The guest sees only an I/O error, so the signal tells of this limit. */
    signal(SIGXFSZ, on_file_size);
    struct component *component = NULL;
    wasmtime_error_t *error = component_load(engine, code, &component);
    if (error) {
        fail_with_error(report, FAILED_ARTIFACT, "its compiled code cannot be loaded", error, "");
        return false;
    }
    error = component_link(component, &host, &command);
    if (error)
        fail_with_error(report, FAILED_MODULE, "it cannot be linked", error,
                        "a component must export wasi:cli/run, and import only WASI 0.2's "
                        "command world and wasi:http");
    return !error;
}

static struct component_texts texts_of(const text_list *list) {
    return (struct component_texts){list->at, list->count};
}

void instance_run(wasm_engine_t *engine, const struct request *request, int *streams,
                  struct call_report *report) {
    (void)engine;
    const struct call_header *header = &request->header;
    struct component_call call = {
        .arguments = texts_of(&request->argv),
        .environment = texts_of(&request->env),
        .preopens = texts_of(&request->preopens),
        .memory = header->memory,
        .fuel = header->fuel,
        .metered = header->runner.metered,
    };
    for (size_t i = 0; i < COUNT(call.streams); i++)
        call.streams[i] = take_fd(&streams[i]);
    struct component_ending ending = {0};
    listen_notes = 0;
    store = component_run(command, &call, &ending);
    if (atomic_exchange(&met_file_size, false))
        runner_send_note(NOTE_FILE_SIZE, "");
    report->code = (uint64_t)ending.exit_code;
    report->peak_memory = ending.memory;
    report->fuel = header->fuel - ending.fuel_left;
    /* A request that the guest left behind must not count toward the next call. */
    report->is_spent = ending.still_sending;
    if (ending.trap)
        fail_with_trap(report, ending.trap);
    else if (ending.error)
        fail_with_error(report, FAILED_MODULE, "it failed to start", ending.error, "");
}

void instance_free(void) {
    component_finish(command, store);
    store = NULL;
}
