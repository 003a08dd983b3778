/* What the Rust in deps/engine offers. Its structs must agree with these. */
#pragma once

#include <wasmtime.h>

struct component;         /* Loaded code. */
struct component_command; /* The same, linked against WASI 0.2. */
struct component_store;   /* What one call leaves behind. */

struct component_request {
    const char *method, *url, *headers; /* As in struct web_request. */
    const void *body;
    size_t body_size;
};

/* The glue takes `body` and `text`. */
struct component_response {
    uint16_t status;
    int body;
    wasm_byte_vec_t text; /* The header lines, or the reason for a failure. */
};

struct component_limits {
    size_t instances, memories, tables, table_elements;
    size_t resources;      /* Handles that a guest holds at once. */
    size_t threads;        /* For requests, look-ups and files that block. */
    size_t host_call_size; /* The bytes that one call may hand to the host. */
    size_t random_size, header_size, request_body_size;
};

/* Any thread may call these. */
struct component_host {
    struct component_limits limits;
    /* Returns an errno, as web_send does. */
    int (*send)(const struct component_request *request, struct component_response *response);
    void (*note_listen)(const char *protocol, const char *address); /* It has been refused. */
    void (*give_up)(const char *reason);
};

struct component_texts {
    const char *const *at;
    size_t count;
};

struct component_call {
    struct component_texts arguments, environment, preopens;
    int streams[3]; /* The glue takes them. */
    uint64_t memory, fuel;
    bool metered;
};

struct component_ending {
    wasmtime_error_t *error; /* It did not start. */
    wasm_trap_t *trap;
    uint64_t memory, fuel_left;
    int32_t exit_code;
    bool still_sending; /* A thread may yet be in `send`. */
};

wasmtime_error_t *component_compile(const wasm_engine_t *engine, const wasm_byte_vec_t *binary,
                                    wasm_byte_vec_t *code);
wasmtime_error_t *component_load(const wasm_engine_t *engine, const char *path,
                                 struct component **out);
/* Takes `component`. `host` must last for good. */
wasmtime_error_t *component_link(struct component *component, const struct component_host *host,
                                 struct component_command **out);
/* `ending` must start as zeroes. The caller passes the result, also NULL, to component_finish. */
struct component_store *component_run(const struct component_command *command,
                                      const struct component_call *call,
                                      struct component_ending *ending);
void component_finish(const struct component_command *command, struct component_store *store);
