/* The rules of ignore files, as a stack that follows a walk. Does no I/O. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "wildcard.h"

struct ignore_rules {
    LIST(struct ignore_rule) rules;
    /* Rules are chained by the last byte of what they match, so a name meets few of them.
     * A link is an index plus one. */
    uint32_t newest[256];
    size_t floor; /* Rules below this belong to an outer repository. */
};

enum ignore_verdict { IGNORE_SILENT, IGNORE_SKIP, IGNORE_KEEP };

/* Adds the rules of a file whose folder is `depth` names down the walk's trail. */
void ignore_push(struct ignore_rules *stack, struct span text, size_t depth);
void ignore_pop_to(struct ignore_rules *stack, size_t count);
enum ignore_verdict ignore_judge(const struct ignore_rules *stack, struct trail path,
                                 bool is_folder);
