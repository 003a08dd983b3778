/* hutch-gate: a sandbox's one way to the network. It runs outside the jail, judges each target that
 * init hands it, and carries the bytes. A thread serves each connection. */
#pragma once

#include <stdatomic.h>

#include "audit/audit.h"
#include "base/clock.h"
#include "gate/protocol.h"

enum { MAX_CONNECTIONS = 1024, IDLE_MS = 3600 * 1000 };

struct gate {
    int jail;    /* The socket to init. */
    int closing; /* Readable once the sandbox has ended. */
    struct audit_log audit;
    atomic_int flushing; /* Connections that still pass on what an ended guest wrote. */
};

extern struct gate gate;

/* One connection or exchange on its way through. */
struct passage {
    uint64_t call;
    struct account *account; /* See ledger.h. */
    bool is_judged;
    char problem[1024]; /* Why it failed, in words for the guest. */
};
