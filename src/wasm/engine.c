#include "wasm/engine.h"

/* Resetting one memory costs less than mapping and faulting in a new one. A pool fixes the number
 * and size of memories ahead, so it serves only the modules that Hutch knows. */
static void reuse_memory(wasm_config_t *config) {
    wasmtime_pooling_allocation_config_t *pool = wasmtime_pooling_allocation_config_new();
    wasmtime_pooling_allocation_config_total_core_instances_set(pool, 1);
    wasmtime_pooling_allocation_config_total_memories_set(pool, 1);
    wasmtime_pooling_allocation_config_total_tables_set(pool, 1);
    wasmtime_pooling_allocation_config_total_stacks_set(pool, 0);
    wasmtime_pooling_allocation_config_total_gc_heaps_set(pool, 0);
    wasmtime_pooling_allocation_config_linear_memory_keep_resident_set(pool, 3 << 19);
    wasmtime_pooling_allocation_config_table_keep_resident_set(pool, 64 << 10);
    wasmtime_pooling_allocation_strategy_set(config, pool);
    wasmtime_pooling_allocation_config_delete(pool);
}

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
    if (spec->pooled)
        reuse_memory(config);
    return wasm_engine_new_with_config(config);
}
