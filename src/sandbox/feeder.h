/* Feeds a guest's stdin through a pipe or a private terminal.
 *
 * The guest never gets the caller's own descriptor: through /proc/self/fd it could write into the
 * caller's pipe, or change the mode of the caller's file. What the guest leaves unread is left in a
 * file, or near the start of a pipe, for the caller's next reader. */
#pragma once

#include <poll.h>

#include "base/buffer.h"
#include "sandbox/call.h"

struct feeder {
    int guest_end; /* Borrowed. */
    int sink;      /* Owned; -1 once all is fed. */
    int source;    /* Borrowed; -1 if there is none, or it has ended. */
    int file;      /* The source, if it can seek. */
    int null_device;
    const char *pending;
    size_t pending_size;
    struct buffer chunk;
    bool from_terminal, takes_every_key, paused;
    bool peeking; /* Bytes are copied from a pipe, and taken only once the guest has read them. */
    size_t peeked, taken;
    cc_t interrupt_key;       /* Zero, unless the guest has a terminal. */
    bool ends_with_interrupt; /* That key is in the last input that came. */
};

#define FEEDER_NONE {.sink = -1, .source = -1, .file = -1}

/* Whether the guest's stdin can simply be /dev/null. */
bool feeder_is_needless(const struct plumbing *plumbing, int null_device);
/* Takes `sink`, which must not block. */
struct feeder feeder_start(const struct plumbing *plumbing, int guest_end, int sink,
                           int null_device);
/* What to wait for; sets `*timeout_ms` if the wait must be short. */
struct pollfd feeder_wait(struct feeder *feeder, int *timeout_ms);
void feeder_step(struct feeder *feeder);
void feeder_finish(struct feeder *feeder);
