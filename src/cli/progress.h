/* A batch's progress bar, on stderr if that is a terminal, and its last line. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PROGRESS_PERIOD_MS = 100 };

struct progress {
    uint64_t total; /* Zero if it is not known. */
    uint64_t done, passed, not_run;
    uint64_t earlier; /* Those of `done` that an earlier run did. */
    uint64_t began, last_drawn;
    bool is_shown;
};

/* Draws at most once in a period. */
void progress_draw(struct progress *progress);
/* Makes way for a message. */
void progress_erase(struct progress *progress);
void progress_sum_up(const struct progress *progress);
