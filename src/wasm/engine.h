/* Sets up Wasmtime. The text of engine.c is part of every cache key. */
#pragma once

#include <wasmtime.h>

#include "jail/protocol.h"

wasm_engine_t *engine_new(const struct runner_spec *spec);
