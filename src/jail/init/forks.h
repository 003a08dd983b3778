/* Keeps the limit on processes where the kernel will not, by answering each fork. */
#pragma once

#include <linux/seccomp.h>

#include "jail/init/calls.h"

/* RLIMIT_NPROC does not bind root, and among the host's processes it counts all of the user's. */
bool forks_are_counted(void);
/* These two return an answer for tracee_answer. */
int forks_answer(struct runner *runner, const struct seccomp_notif *call);
int forks_answer_child_handler(const struct seccomp_notif *call);
