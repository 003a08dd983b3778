/* Builds the result that a caller gets. */
#pragma once

#include "policy/policy.h"
#include "sandbox/exchange.h"

enum {
    EXIT_TIME = 124,
    EXIT_HUTCH_FAILED = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

struct result {
    hutch_result shown; /* First, so that the caller's pointer is this struct's. */
    struct arena arena;
    struct exchange exchange;
    LIST(hutch_denial) denials;
    size_t audited_denials; /* The first of them are the gate's, which it has recorded itself. */
    text_list notices;
    bool failed_to_compile; /* A Wasm module did. */
};

/* What stands for a result when Hutch itself refused or failed. It borrows the message. */
hutch_result result_of_error(const hutch_error *error);
/* Returns NULL when out of memory. */
struct result *result_new(const hutch_sandbox *sandbox);
/* Every text that goes into a result is made printable, since a guest may have chosen it. */
__attribute__((format(printf, 4, 5))) void result_end(struct result *result, hutch_outcome status,
                                                      int exit_code, const char *format, ...);
void result_deny(struct result *result, hutch_denial denial);
void result_notice(struct result *result, const char *text);
/* Sets the status, message and usage from a runner's report. */
void result_take_report(struct result *result, const struct exchange *exchange,
                        const struct limits *limits, const char *program);
/* Points the shown result at all that was gathered. */
void result_seal(struct result *result, bool streamed);
