/* Where no mounts and no network of its own shield a jail, init stands in for them. Landlock lets
 * guests read, and change nothing. The deputy makes each change for them: it copies a call's
 * arguments once, and checks and acts on that copy. */
#pragma once

#include <linux/seccomp.h>

#include "jail/init/calls.h"

/* Returns false if that call is not the deputy's. */
bool deputy_answer(struct runner *runner, const struct seccomp_notif *call);
/* Tries again the calls that would have made init wait, and returns when to look again. */
uint64_t deputy_tick(void);
/* Comes before the call is given a runner. `terminal` is the guest's, or -1. */
void deputy_begin_call(int terminal);
void deputy_end_call(void);
