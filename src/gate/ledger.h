/* Keeps each call's denials and notices until the supervisor collects them. */
#pragma once

#include "base/buffer.h"
#include "gate/gate.h"

void ledger_begin(struct passage *passage, uint64_t call);
/* From here on, the guest learns of a refusal only after the ledger has. */
void ledger_mark_judged(struct passage *passage);
void ledger_end(struct passage *passage);

/* These two also become the passage's problem. The second returns `error`. */
void ledger_deny(struct passage *passage, const char *operation, const char *target,
                 const char *reason, const char *remedy);
__attribute__((format(printf, 3, 4))) int ledger_fail(struct passage *passage, int error,
                                                      const char *format, ...);

/* Waits a moment for that many of the call's passages to be judged. The caller frees the result. */
struct buffer ledger_settle(uint64_t call, uint64_t passages);
