#include "wasm/engine.h"

/* There are no epoch checks: a deadline kills the whole worker. */
wasm_engine_t *engine_new(const struct runner_spec *spec) {
    wasm_config_t *config = wasm_config_new();
    wasmtime_config_consume_fuel_set(config, spec->metered);
    wasmtime_config_max_wasm_stack_set(config, spec->stack);
    /* Nothing runs asynchronously, but the engine refuses a Wasm stack larger than this one. */
    wasmtime_config_async_stack_size_set(config, spec->stack);
    wasmtime_config_parallel_compilation_set(config, spec->kind == RUNNER_COMPILER);
    /* Only native debuggers and profilers use it, and registering it slows every load. */
    wasmtime_config_native_unwind_info_set(config, false);
    return wasm_engine_new_with_config(config);
}
