/* Starts a call's first process, a native program or a Wasm worker, under a profile of its own. */
#pragma once

#include "jail/request.h"
#include "macos/init/tree.h"
#include "macos/profile.h"

struct guest_failure {
    int exec_error;   /* Zero if it failed before the exec. */
    char detail[400]; /* Then this says why. */
};

/* These must outlast the calls. */
void guests_configure(struct profile_rules rules, const char *worker_path);
/* `fds` are a native program's three streams, or a worker's socket. Returns -1 on failure. */
pid_t guest_start(const struct request *request, const int *fds, const struct marker *marker,
                  struct guest_failure *failure);
