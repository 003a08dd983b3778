/* Tells the supervisor, in one line, why the engine stopped. */
#pragma once

#include <wasmtime.h>

#include "jail/protocol.h"

/* Each takes ownership of the error or trap, and fills in `report`. */
void fail_with_error(struct call_report *report, enum call_failure failure, const char *context,
                     wasmtime_error_t *error, const char *remedy);
void fail_with_trap(struct call_report *report, wasm_trap_t *trap);
void fail_with_text(struct call_report *report, enum call_failure failure, const char *text);
