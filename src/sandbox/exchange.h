/* One request's trip into the jail: send it, move its streams, and wait for its report. */
#pragma once

#include "jail/request.h"
#include "sandbox/call.h"
#include "sandbox/capture.h"

struct exchange {
    struct capture streams[2]; /* stdout and stderr; only counted if they stream. */
    char last_words[2048];     /* The end of stderr, also if it streamed. */
    struct call_report report;
    struct message reply;
    struct reader notes; /* In `reply`. */
};

struct exchange exchange_new(uint64_t max_output);
void exchange_free(struct exchange *exchange);
/* `call` gives the channel for signals and cancelling. `module` is -1 for a native request. */
hutch_status exchange_run(struct exchange *exchange, const hutch_sandbox *sandbox, hutch_call *call,
                          const struct plumbing *plumbing, const struct request *request,
                          int module, hutch_error *err);
/* The text of the first note of that kind, or NULL. */
const char *exchange_note(const struct exchange *exchange, enum note_kind kind);
