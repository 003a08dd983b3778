/* Compiles a module or a component, in binary or text, from one descriptor to another. */
#pragma once

#include <wasmtime.h>

#include "jail/protocol.h"

void compile_module(wasm_engine_t *engine, int input, int output, struct call_report *report);
