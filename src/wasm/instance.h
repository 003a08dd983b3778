/* Loads compiled code once, and runs each call in a fresh instance of it. */
#pragma once

#include <wasmtime.h>

#include "jail/request.h"

/* Returns NULL, with the reason in `report`, if it cannot be loaded or linked. */
wasmtime_instance_pre_t *instance_prepare(wasm_engine_t *engine, int code,
                                          struct call_report *report);
/* Takes the three streams. Returns the store, which the caller deletes once it has reported. */
wasmtime_store_t *instance_run(wasm_engine_t *engine, const wasmtime_instance_pre_t *prepared,
                               const struct request *request, int *streams,
                               struct call_report *report);
