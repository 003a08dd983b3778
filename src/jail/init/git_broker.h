/* The broker's part for renames, by which git saves a config. */
#pragma once

#include <linux/seccomp.h>

#include "jail/init/calls.h"

/* Returns the answer for tracee_answer. */
int git_broker_rename(struct runner *runner, const struct seccomp_notif *call);
