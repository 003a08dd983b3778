/* Keeps workers stopped between calls. One whose guest has broken out of the engine would otherwise
 * run on with no limit, and what it wrote would be taken for the host's. */
#pragma once

#include "jail/init/calls.h"

/* For a worker that has reported. Returns whether its call must last until it has stopped. */
bool rest_begin(struct runner *worker);
/* Before a runner gets a call. */
void rest_end(struct runner *runner);
/* For a runner that has stopped. Returns whether it was meant to. */
bool rest_take_stop(struct runner *runner);
/* Returns when to call it again. */
uint64_t rest_tick(void);
