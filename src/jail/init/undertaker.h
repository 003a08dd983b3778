/* Ends a native runner's tree if init is killed, where no PID namespace does that.
 *
 * It is a thread of the runner, started before the seccomp filter is loaded: without the deputy,
 * the runner itself can neither list its children nor kill them. */
#pragma once

#include <stdbool.h>

bool undertaker_start(void);
/* Like _exit(1), but an undertaker does its work first. */
_Noreturn void undertaker_exit(void);
