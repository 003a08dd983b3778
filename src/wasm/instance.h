/* Loads compiled code once, and runs each call in a fresh instance of it.
 * instance.c does so for modules, and component/instance.c for components. */
#pragma once

#include <wasmtime.h>

#include "jail/request.h"

/* Returns false, with the reason in `report`, if it cannot be loaded or linked. */
bool instance_prepare(wasm_engine_t *engine, const char *code, struct call_report *report);
/* Takes the three streams. */
void instance_run(wasm_engine_t *engine, const struct request *request, int *streams,
                  struct call_report *report);
/* Frees what the last run left. It comes after the report, so that no caller waits for it. */
void instance_free(void);
