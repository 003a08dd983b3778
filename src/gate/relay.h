/* Carries bytes both ways between two sockets, until both ways have ended. */
#pragma once

#include "base/buffer.h"
#include "gate/link.h"

struct plain_http;

struct relay {
    struct link guest, server; /* Closing the guest's resets it. */
    struct buffer opening;     /* What has been read from the guest already. */
    struct plain_http *http;   /* Checks all that passes, unless it is NULL. */
    uint64_t sent, received;   /* By the guest. */
};

/* Turns off the sockets' waiting for more to send. */
void relay_send_at_once(const struct relay *relay);
void relay_run(struct relay *relay);
/* Leaves the sockets open. */
void relay_free(struct relay *relay);
