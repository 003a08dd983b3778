/* Parts the jail from the caller's terminal, process group and session.
 *
 * The scheduler treats each session as one group, and on a busy machine a new group waits a whole
 * tick before it first runs. So the jail starts in the caller's session, and init leaves it only
 * when a call lasts: from then on, no number of busy guests can starve init. */
#pragma once

#include <sys/types.h>

/* Gives up the controlling terminal, for init and all that it starts. In a group of its own, init
 * also outlives a kill of the caller's group, and can clean up. */
void session_leave_terminal(void);
/* `runner` is any live runner. */
void session_leave_guests(pid_t runner);
/* For a new runner: keeps its guests out of init's group, and out of init's own session. */
void session_start_runner(void);
