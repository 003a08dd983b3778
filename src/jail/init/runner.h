/* The life of a runner, from its fork by init. */
#pragma once

#include <stdbool.h>

#include "jail/init/init.h"

/* Whether init answers some of its system calls. */
static inline bool runner_has_listener(const struct runner_spec *spec) {
    if (init.limits.kind != JAIL_NAMESPACES)
        return init_has_deputy();
    return spec->kind == RUNNER_NATIVE || spec->kind == RUNNER_COMPONENT;
}

_Noreturn void runner_main(const struct runner_spec *spec, int socket);
