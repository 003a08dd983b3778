/* Turns what a call was refused into denials, each with the flag that would allow it. */
#pragma once

#include "sandbox/result.h"

/* From the notes of init and of a Wasm worker. */
void explain_notes(const hutch_sandbox *sandbox, const struct request *request,
                   const struct limits *limits, struct result *result);
/* The kernel tells only the guest what it refused, so for a native call that failed, this looks at
 * the paths in its arguments, and at its last words. */
void explain_failure(const hutch_sandbox *sandbox, const hutch_call *call,
                     const struct limits *limits, struct result *result);
/* Adds what only a component meets: its "/" is the work dir, and it lacks the system's files. */
void explain_component_failure(const hutch_sandbox *sandbox, const struct request *request,
                               struct result *result);
/* As explain_failure, for one path that a built-in tool was given. */
void explain_path(const hutch_sandbox *sandbox, const char *path, hutch_result *result);
/* Whether a new file at `path` would land in the private /tmp, though a folder of the host is
 * meant. */
bool explain_is_misplaced(const hutch_sandbox *sandbox, struct arena *arena, const char *path,
                          hutch_denial *denial);
