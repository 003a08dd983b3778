/* The signals that end a server process. */
#pragma once

/* Call this before any thread starts. A write to a closed pipe then fails with EPIPE. */
void ending_hold_signals(void);
/* Returns after SIGTERM, SIGINT, SIGHUP or ending_request. */
void ending_wait(void);
void ending_request(void);
