/* Runs a snippet: compiles it if its language needs that, and then runs it. */
#pragma once

#include "lang/language.h"
#include "sandbox/call.h"

snippet_fn steps_run;
/* A snippet's call with this as its `step.resident` runs in a cell, in a sandbox that was opened
 * for such a call. If the snippet cannot be forked, running it gives HUTCH_UNSUPPORTED. */
struct resident_spec steps_cell_server(const struct language *language);
