/* Writes Seatbelt profiles. Does no I/O. */
#pragma once

#include "policy/view.h"

/* The same files as below /Users and the like, under names that no guard has. */
#define DATA_VOLUME "/System/Volumes/Data"

/* The part that comes from the view. */
struct profile_rules {
    const char *reading, *writing;
};

/* The part that differs between calls. */
struct profile_call {
    const char *marker;   /* A Mach service that no other process is allowed; none has that name. */
    const char *terminal; /* The path of its own, or NULL. */
    const char *worker;   /* The path of the Wasm worker that it is, or NULL. */
    bool may_spawn, read_only;
};

struct profile_rules profile_rules_of(const struct view *view, struct arena *arena);
const char *profile_for_call(struct profile_rules rules, struct profile_call call,
                             struct arena *arena);
