/* Gives up capabilities and system calls. */
#pragma once

#include <stdbool.h>

#include "jail/protocol.h"

/* From now on, no exec gains a privilege. Init keeps the capabilities that it has. */
void privileges_seal(void);
/* The same, and init keeps none. */
void privileges_give_up(void);
/* Takes a mask of capabilities, which then last through an exec. */
bool privileges_keep_only(unsigned capabilities);
/* For a new runner. Returns false and sets errno on failure. Sets `listener` if the runner
 * has one. */
bool privileges_drop(const struct runner_spec *spec, int *listener);
