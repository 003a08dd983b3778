/* One call that a guest waits in, and the handlers that serve such calls. */
#pragma once

#include <linux/seccomp.h>

#include "base/errno_result.h"
#include "jail/init/calls.h"
#include "jail/init/tracee.h"

struct plea {
    struct runner *runner;
    struct seccomp_notif call;
    uint64_t args[5]; /* As deputy_calls.h arranges them. */
    int held;         /* A descriptor that is kept between tries, or -1. */
};

/* A handler returns an errno, zero, one of the answers in tracee.h, or this. */
enum { PLEA_TRY_AGAIN = TRACEE_ANSWERED - 1 };

#define PLEA_HANDLER(name) int plea_##name(struct plea *plea)

/* open.c */
PLEA_HANDLER(open);
PLEA_HANDLER(open_how);
PLEA_HANDLER(check);
/* entries.c */
PLEA_HANDLER(make_folder);
PLEA_HANDLER(make_node);
PLEA_HANDLER(make_link);
PLEA_HANDLER(remove);
PLEA_HANDLER(hard_link);
PLEA_HANDLER(rename);
/* attributes.c */
PLEA_HANDLER(truncate);
PLEA_HANDLER(chmod);
PLEA_HANDLER(chown);
PLEA_HANDLER(set_times);
/* sockets.c */
PLEA_HANDLER(socket);
PLEA_HANDLER(bind);
PLEA_HANDLER(listen);
PLEA_HANDLER(connect);
/* signals.c */
PLEA_HANDLER(kill);
PLEA_HANDLER(reach_process);
