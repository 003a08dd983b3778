/* Holds calls to their CPU time and, where no cgroup does, the sandbox to its memory and
 * processes, by sampling. The nearer a limit is, the sooner comes the next sample. */
#pragma once

#include "jail/init/calls.h"

/* Roughly what the kernel keeps for each file on a tmpfs. */
enum { TMPFS_FILE_COST = 1024 };

/* The size for the sandbox's tmpfs; zero for no limit. */
uint64_t watch_tmpfs_capacity(void);
void watch_begin_call(struct runner *runner);
/* Takes a sample if one is due. Returns when the next is. */
uint64_t watch_tick(void);
/* Adds what the watch knows to a call's report. */
void watch_judge_call(struct runner *runner, struct call_report *report);
/* Kills all that is under a runner. */
void watch_kill_tree(struct runner *runner);
/* Kills all that is under no live runner, even if it forks faster than it can be counted. */
void watch_kill_strays(void);
