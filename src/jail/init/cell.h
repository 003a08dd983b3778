/* A cell is a place for one job of a batch: new PID, mount, network and IPC namespaces within the
 * jail's, with an empty /tmp, /dev/shm, home and work dir. A resident's child enters it and gives
 * up its capabilities. The cell's process 1, its holder, builds it and then only reaps.
 *
 * A jail that was opened for cells serves one call at a time, each in a new one. */
#pragma once

#include "jail/init/calls.h"
#include "jail/init/init.h"

static inline bool cells_are_used(void) {
    return init.limits.first_runner.resident.enters_cells;
}

/* Makes the cell for the next call, and gives the supervisor its work dir. */
void cell_open(void);
/* Gives a runner the cell, ahead of its call. */
void cell_hand_to(const struct runner *runner);
/* The tmpfs of the cell that is open, or -1. */
int cell_files(void);
/* Ends the cell, if there is one, and adds what only it knows to `report`. */
void cell_close(struct call_report *report);
