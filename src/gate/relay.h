/* Carries bytes both ways between two sockets, until both ways have ended. */
#pragma once

#include "base/buffer.h"

struct plain_http;

struct relay {
    int guest, server;       /* Neither blocks, and closing the guest's resets it. */
    struct buffer opening;   /* What has been read from the guest already. */
    struct plain_http *http; /* Checks all that passes, unless it is NULL. */
    uint64_t sent, received; /* By the guest. */
};

void relay_run(struct relay *relay);
/* Gives the guest a last few bytes, and has closing its socket be an ordinary end. */
void relay_say_farewell(int guest, const void *data, size_t size);
