/* Masks the secrets in the frames that a WebSocket server sends. */
#pragma once

#include "gate/mask.h"

struct frames {
    uint8_t head[10];
    size_t head_size;
    uint64_t left; /* Of the frame's payload. */
    struct masker message, control;
    uint8_t opcode;       /* For the next data frame that is sent. */
    struct buffer masked; /* Payload that has not been sent yet. */
};

/* Returns false if they are not valid frames. */
bool frames_mask(struct frames *frames, const char *data, size_t size, struct buffer *for_guest);
void frames_free(struct frames *frames);
