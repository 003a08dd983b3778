/* Parts the jail from the caller's terminal and session.
 *
 * The scheduler treats each session as one group, and on a busy machine a new group waits a whole
 * tick before it first runs. So the jail starts in the caller's session, and init leaves it only
 * when a call lasts. From then on no number of busy guests can starve init, and a kill of the
 * caller's process group lets it clean up. */
#pragma once

/* Gives up the controlling terminal, for init and all that it starts. */
void session_leave_terminal(void);
void session_leave_caller(void);
/* For a new runner: keeps its guests out of the caller's group, and out of init's own session. */
void session_start_runner(void);
