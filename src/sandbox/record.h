/* The supervisor's lines in the audit log. */
#pragma once

#include "sandbox/result.h"

/* Opens the log that the survey found, if there is one. Comes before the jail is furnished, so that
 * there is a file to guard. */
hutch_status record_open(hutch_sandbox *sandbox, hutch_error *err);
hutch_status record_opened(hutch_sandbox *sandbox, hutch_error *err);
/* The arguments are left out, since they may hold a credential. */
hutch_status record_call(hutch_sandbox *sandbox, uint64_t id, const hutch_call *call,
                         hutch_error *err);
void record_result(const hutch_sandbox *sandbox, uint64_t id, struct result *result);
/* The error for a line that could not be written, from errno. */
hutch_status record_failure(const hutch_sandbox *sandbox, hutch_error *err);
