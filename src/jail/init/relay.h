/* Joins a resident's three lasting pipes to the streams of one call after another. */
#pragma once

#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

enum { RELAY_STREAMS = 3 };

struct relay {
    int resident[RELAY_STREAMS]; /* What the resident gets. */
    int ours[RELAY_STREAMS];     /* The other ends; that of stdin is open only while it is fed. */
    const int *call;             /* Borrowed. */
    char input[PIPE_BUF];
    size_t input_size;
};

bool relay_open(struct relay *relay);
/* Without `feeds_input`, the call's stdin is left alone. */
void relay_begin_call(struct relay *relay, const int *streams, bool feeds_input);
void relay_fill_events(const struct relay *relay, struct pollfd events[RELAY_STREAMS]);
void relay_take_events(struct relay *relay, const struct pollfd events[RELAY_STREAMS]);
/* For when nothing writes any more: passes on the last output, and drops unread input. */
void relay_end_call(struct relay *relay);
