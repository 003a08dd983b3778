/* Decides when to look for the repositories that guests have made or changed, to disarm them.
 *
 * Only a walk finds them all: a .git file takes one open(), whose path a guest could change after
 * the broker had read it. A call waits for only a small share of the walk. The rest is done while
 * init is idle, or when the sandbox ends. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "jail/init/place.h"
#include "jail/protocol.h"

/* For when the grants are mounted. */
void git_sweep_start(void);
void git_sweep_begin_call(const struct runner_spec *spec);
/* Adds to `notes` what has been found since the last call ended. */
void git_sweep_end_call(const struct runner_spec *spec, uint64_t duration, struct buffer *notes);
/* Git is about to save this repository's config. */
void git_sweep_expect_change(const struct place *git_dir);
/* The index of a guarded repository leads to one that no mount guards. */
void git_sweep_expect_staged(void);
/* Takes a step if one is due, and returns when the next is. */
uint64_t git_sweep_tick(void);
/* Does at once what is left to do for the calls that have ended. */
void git_sweep_complete(void);
/* For when every guest is dead. */
void git_sweep_finish(void);
