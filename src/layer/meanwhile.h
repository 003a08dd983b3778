/* Tells, from the traces that it left, whether the host changed a path while a sandbox was open. */
#pragma once

#include "layer/scan.h"

struct meanwhile {
    struct store *store;
    const entry_list *entries;
    uint64_t opened;        /* Zero if that is not known. */
    const char *kept_index; /* In the stage's folder: the work dir's index as it was then. */
    /* These are worked out when first needed. */
    bool has_looked, guests_may_have_moved;
    text_list tracked;
};

bool meanwhile_changed(struct meanwhile *meanwhile, const struct entry *entry);
