/* A WASI preview 1 host. The kernel resolves every path, beneath a directory's descriptor, and
 * reads and writes go straight to the guest's memory. */
#pragma once

#include <wasmtime.h>

#include "jail/request.h"

#define WASI_MODULE "wasi_snapshot_preview1"

/* The state of one call. It is the data of that call's store. */
struct wasi {
    const struct request *request;
    struct descriptor *descriptors;
    uint32_t descriptor_count, first_free;
    wasmtime_memory_t memory;
    bool has_memory, has_exited;
    uint32_t exit_code;
    uint8_t *bytes; /* The guest's memory, as of the host call under way. */
    size_t size;
    uint64_t cpu_before; /* What the worker's earlier calls used. */
    struct {
        enum note_kind kind;
        const char *text;
    } notes[MAX_RUNNER_NOTES]; /* Those that were sent. */
    unsigned note_count;
    struct arena arena;
};

/* Defines those of the functions that `module` imports. */
wasmtime_error_t *wasi_define_imports(wasmtime_linker_t *linker, const wasmtime_module_t *module);
/* Takes the three streams, and opens the request's directories. Returns NULL if it cannot. */
struct wasi *wasi_new(const struct request *request, int *streams);
void wasi_free(struct wasi *wasi);
