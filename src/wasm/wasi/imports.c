/* Joins the host functions to the engine. */
#include "base/scope.h"
#include "wasm/wasi/host.h"

enum { MAX_PARAMETERS = 9 };

struct import {
    const char *module, *name, *parameters;
    int (*function)(struct wasi *wasi, const wasmtime_val_raw_t *arguments);
};

#define WASI_ROW(name, parameters) {WASI_MODULE, #name, parameters, wasi_##name},
#define HUTCH_ROW(name, parameters) {"hutch", #name, parameters, wasi_##name},
static const struct import imports[] = {WASI_FUNCTIONS(WASI_ROW) HUTCH_FUNCTIONS(HUTCH_ROW)};

/* Without an exported memory, every address is out of bounds. */
static void find_memory(struct wasi *wasi, wasmtime_caller_t *caller) {
    wasmtime_extern_t item;
    if (!wasmtime_caller_export_get(caller, "memory", strlen("memory"), &item))
        return;
    wasi->has_memory = item.kind == WASMTIME_EXTERN_MEMORY;
    if (wasi->has_memory)
        wasi->memory = item.of.memory;
    wasmtime_extern_delete(&item);
}

static wasm_trap_t *enter_host(void *data, wasmtime_caller_t *caller, wasmtime_val_raw_t *values,
                               size_t count) {
    (void)count;
    const struct import *import = data;
    wasmtime_context_t *context = wasmtime_caller_context(caller);
    struct wasi *wasi = wasmtime_context_get_data(context);
    if (!wasi->has_memory)
        find_memory(wasi, caller);
    /* The memory may have grown or moved since the last call. */
    if (wasi->has_memory) {
        wasi->bytes = wasmtime_memory_data(context, &wasi->memory);
        wasi->size = wasmtime_memory_data_size(context, &wasi->memory);
    }
    int error = import->function(wasi, values);
    if (wasi->has_exited)
        return wasmtime_trap_new("exit", strlen("exit"));
    values[0].i64 = wasi_errno_of(error);
    if (error == EFBIG)
        wasi_note(wasi, NOTE_FILE_SIZE, "");
    return NULL;
}

static wasmtime_error_t *define(wasmtime_linker_t *linker, const struct import *import) {
    wasm_valtype_t *types[MAX_PARAMETERS];
    size_t count = strlen(import->parameters);
    for (size_t i = 0; i < count; i++)
        types[i] = wasm_valtype_new(import->parameters[i] == 'I' ? WASM_I64 : WASM_I32);
    wasm_valtype_vec_t parameters, results;
    wasm_valtype_vec_new(&parameters, count, types);
    if (import->function == wasi_proc_exit)
        wasm_valtype_vec_new_empty(&results);
    else
        wasm_valtype_vec_new(&results, 1, (wasm_valtype_t *[]){wasm_valtype_new(WASM_I32)});
    wasm_functype_t *type = wasm_functype_new(&parameters, &results);
    wasmtime_error_t *error = wasmtime_linker_define_func_unchecked(
        linker, import->module, strlen(import->module), import->name, strlen(import->name), type,
        enter_host, (void *)import, NULL);
    wasm_functype_delete(type);
    return error;
}

wasmtime_error_t *wasi_define_imports(wasmtime_linker_t *linker, const wasmtime_module_t *module) {
    SCOPED(wasm_importtype_vec_delete) wasm_importtype_vec_t wanted;
    wasmtime_module_imports(module, &wanted);
    for (const struct import *import = imports; import < imports + COUNT(imports); import++) {
        bool is_wanted = false;
        for (size_t i = 0; !is_wanted && i < wanted.size; i++) {
            const wasm_name_t *name = wasm_importtype_name(wanted.data[i]);
            is_wanted =
                name->size == strlen(import->name) && !memcmp(name->data, import->name, name->size);
        }
        wasmtime_error_t *error = is_wanted ? define(linker, import) : NULL;
        if (error)
            return error;
    }
    return NULL;
}
