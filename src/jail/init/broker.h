/* Answers the few system calls that the seccomp filter hands to init. It only adds to what the
 * kernel allows: a call that it lets continue is safe whatever its arguments have become. */
#pragma once

#include "jail/init/calls.h"

void broker_adopt(struct runner *runner, int listener);
void broker_answer(struct runner *runner);
