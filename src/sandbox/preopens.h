/* The directories that a Wasm guest is handed. */
#pragma once

#include "sandbox/result.h"

/* For each directory, its name for the guest and then its path in the jail. */
text_list preopens_list(const hutch_sandbox *sandbox, struct result *result);
/* The jail's path for a Wasm guest's absolute path. */
const char *preopens_translate(const text_list *preopens, struct arena *arena, const char *path);
