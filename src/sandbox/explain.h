/* Turns what a call was refused into denials, each with the flag that would allow it. */
#pragma once

#include "sandbox/result.h"

/* From the notes of init and of a Wasm worker. */
void explain_notes(const hutch_sandbox *sandbox, const struct request *request,
                   const struct limits *limits, struct result *result);
/* The kernel tells only the guest what it refused, so for a native call that failed, this looks at
 * the paths in its arguments. Paths in its output are not used: a guest could probe the host so. */
void explain_arguments(const hutch_sandbox *sandbox, const text_list *argv, struct result *result);
