/* Brings the work dir to one side of a journal. Each path changes at one stroke, and what is there
 * says whether its step is done, so this can start again from any point, and toward either side. */
#pragma once

#include "stage/journal.h"

struct transfer {
    struct store *store;
    const struct journal *journal;
    enum side goal;
    bool resumes; /* An earlier one may have stopped between two steps. */
    struct progress *progress;
};

/* Changes nothing. Adds the paths that the user has changed to `conflicts`. */
hutch_status transfer_check(struct transfer *transfer, text_list *conflicts, hutch_error *err);
/* Comes after the check, and overwrites its conflicts. */
hutch_status transfer_run(const struct transfer *transfer, hutch_error *err);
