/* Errors that carry a kind, a cause and a remedy. */
#pragma once

#include "hutch.h"

/* Fills `err`, which may be NULL, and keeps errno. The format may use %m. */
__attribute__((format(printf, 3, 4))) void error_format(hutch_error *err, hutch_status kind,
                                                        const char *format, ...);

/* A macro, so that compilers and linters see which status comes back. */
#define error_set(err, kind, ...) (error_format(err, kind, __VA_ARGS__), (hutch_status)(kind))
#define error_no_memory(err) error_set(err, HUTCH_SYSTEM, "out of memory")

/* Whether an errno tells of something that has run out, and so nothing of what was asked for. */
bool error_is_shortage(int cause);

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        hutch_status tried = (call);                                                               \
        if (tried != HUTCH_OK)                                                                     \
            return tried;                                                                          \
    } while (0)
