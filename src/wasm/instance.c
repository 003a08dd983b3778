#include "wasm/instance.h"

#include <string.h>

#include "hutch.h"
#include "wasm/failure.h"
#include "wasm/wasi/wasi.h"

enum { MAX_TABLE_ELEMENTS = 1 << 20, MAX_TABLES = 16, MAX_MEMORIES = 16 };

static wasmtime_instance_pre_t *prepared;
static wasmtime_store_t *store;

bool instance_prepare(wasm_engine_t *engine, const char *code, struct call_report *report) {
    wasmtime_module_t *module;
    wasmtime_error_t *error = wasmtime_module_deserialize_file(engine, code, &module);
    if (error) {
        fail_with_error(report, FAILED_ARTIFACT, "its compiled code cannot be loaded", error, "");
        return false;
    }
    wasmtime_linker_t *linker = wasmtime_linker_new(engine);
    error = wasi_define_imports(linker, module);
    if (!error)
        error = wasmtime_linker_instantiate_pre(linker, module, &prepared);
    if (error)
        fail_with_error(report, FAILED_MODULE, "it cannot be linked", error,
                        "Hutch offers only " WASI_MODULE " and the module hutch");
    wasmtime_linker_delete(linker);
    wasmtime_module_delete(module);
    return !error;
}

static void finish_store(void *wasi) {
    wasi_free(wasi);
}

static bool exports_a_function(wasmtime_context_t *context, const wasmtime_instance_t *instance) {
    char *name;
    size_t length;
    wasmtime_extern_t item;
    for (size_t i = 0; wasmtime_instance_export_nth(context, instance, i, &name, &length, &item);
         i++)
        if (item.kind == WASMTIME_EXTERN_FUNC)
            return true;
    return false;
}

static void start(wasmtime_context_t *context, struct wasi *wasi, struct call_report *report) {
    wasmtime_instance_t instance;
    wasm_trap_t *trap = NULL;
    wasmtime_error_t *error =
        wasmtime_instance_pre_instantiate(prepared, context, &instance, &trap);
    bool instantiated = !error && !trap;
    wasmtime_extern_t item;
    if (instantiated &&
        wasmtime_instance_export_get(context, &instance, "_start", strlen("_start"), &item) &&
        item.kind == WASMTIME_EXTERN_FUNC)
        error = wasmtime_func_call(context, &item.of.func, NULL, 0, NULL, 0, &trap);
    else if (instantiated && exports_a_function(context, &instance))
        fail_with_text(report, FAILED_MODULE,
                       "it exports no _start function; build it as a command, not a library");

    if (instantiated &&
        wasmtime_instance_export_get(context, &instance, "memory", strlen("memory"), &item) &&
        item.kind == WASMTIME_EXTERN_MEMORY)
        report->peak_memory = wasmtime_memory_data_size(context, &item.of.memory);
    if (wasi->has_exited) {
        /* Only the low byte reaches a shell, and a failure must not read as a success. */
        report->code = wasi->exit_code % 256 || !wasi->exit_code ? wasi->exit_code % 256 : 1;
        if (error)
            wasmtime_error_delete(error);
        if (trap)
            wasm_trap_delete(trap);
    } else if (trap) {
        fail_with_trap(report, trap);
    } else if (error) {
        fail_with_error(report, FAILED_MODULE, "it failed to start or to finish", error, "");
    }
}

void instance_run(wasm_engine_t *engine, const struct request *request, int *streams,
                  struct call_report *report) {
    struct wasi *wasi = wasi_new(request, streams);
    if (!wasi) {
        fail_with_text(report, FAILED_INTERNAL, "cannot open the guest's directories; grant fewer");
        return;
    }
    const struct call_header *header = &request->header;
    store = wasmtime_store_new(engine, wasi, finish_store);
    wasmtime_context_t *context = wasmtime_store_context(store);
    wasmtime_store_limiter(store, header->memory > INT64_MAX ? -1 : (int64_t)header->memory,
                           MAX_TABLE_ELEMENTS, 1, MAX_TABLES, MAX_MEMORIES);
    /* These two fail only in an engine that is not metered. */
    uint64_t fuel_left = header->fuel;
    if (header->runner.metered)
        wasmtime_context_set_fuel(context, header->fuel);
    start(context, wasi, report);
    if (header->runner.metered)
        wasmtime_context_get_fuel(context, &fuel_left);
    report->fuel = header->fuel - fuel_left;
}

void instance_free(void) {
    if (store)
        wasmtime_store_delete(store);
    store = NULL;
}
