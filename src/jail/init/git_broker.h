/* The broker's part for renames, by which git saves a config. */
#pragma once

#include <linux/seccomp.h>

#include "jail/init/calls.h"

/* Returns the answer for tracee_answer. */
int git_broker_rename(struct runner *runner, const struct seccomp_notif *call);
/* The same for a rename whose folders are open. TRACEE_CONTINUE means that it is an ordinary one.
 */
int git_broker_save(struct runner *runner, const struct seccomp_notif *call, int source,
                    const char *old_name, int target, const char *name);
