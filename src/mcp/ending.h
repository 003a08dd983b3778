/* The signals that end a server process. */
#pragma once

#include "hutch.h"

/* Call this before any thread starts. A write to a closed pipe then fails with EPIPE. */
void ending_hold_signals(void);
/* Returns after SIGTERM, SIGINT, SIGHUP or ending_request. */
void ending_wait(void);
void ending_request(void);
/* The same, for a failure, which ending_check then returns. */
void ending_fail(const hutch_error *cause);
hutch_status ending_check(hutch_error *err);
