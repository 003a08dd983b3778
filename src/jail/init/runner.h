/* The life of a runner, from its fork by init. */
#pragma once

#include <stdbool.h>

#include "jail/protocol.h"

/* Whether init answers some of its system calls. */
static inline bool runner_has_listener(const struct runner_spec *spec) {
    return spec->kind == RUNNER_NATIVE || spec->kind == RUNNER_COMPONENT;
}

_Noreturn void runner_main(const struct runner_spec *spec, int socket);
