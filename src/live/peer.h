/* Decides whether the other end of a socket is this user, confined no more and no less than this
 * process. A guest differs from its supervisor in its namespaces and, under any enforcer, by at
 * least one seccomp filter. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "hutch.h"

struct confinement {
    ino_t user_namespace, pid_namespace;
    long seccomp_filters;
};

hutch_status peer_own_confinement(struct confinement *out, hutch_error *err);
/* Returns how the peer differs and what to do, to follow "it", or NULL if it does not. */
const char *peer_check(int socket, const struct confinement *own, pid_t *pid);
