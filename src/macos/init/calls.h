/* Serves calls, and holds them to their limits. */
#pragma once

#include <sys/types.h>

/* Returns when the supervisor has gone. `wake_up` is readable after a signal. */
void calls_serve(int wake_up, pid_t supervisor);
/* Kills all guests. */
void calls_end(void);
