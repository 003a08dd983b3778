/* The life of a runner, from its fork by init. */
#pragma once

#include "jail/protocol.h"

_Noreturn void runner_main(const struct runner_spec *spec, int socket);
