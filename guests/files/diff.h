/* Puts a short unified diff of an edit in the reply. */
#pragma once

#include "base/arena.h"
#include "scan.h"

/* At each of `places`, which are in order, `removed` bytes of `text` give way to `added`. */
struct change {
    struct span text, added;
    size_t removed;
    text_list places;
};

void diff_reply(const struct change *change);
