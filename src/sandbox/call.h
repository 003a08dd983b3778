/* What a caller asks for. */
#pragma once

#include <stdatomic.h>
#include <termios.h>

#include "policy/policy.h"

/* Where a guest's three streams come from and go to. */
struct plumbing {
    const char *input;
    size_t input_size;
    int input_fd; /* Used in place of `input`, unless it is -1. */
    hutch_output_fn *output;
    void *output_context;
    bool merged;
    bool terminal; /* `input_fd` is one, and `modes` were its modes. */
    struct termios modes;
};

struct hutch_call {
    hutch_policy overlay; /* Its arena holds `argv` too. */
    text_list argv;
    struct plumbing plumbing;
    /* Init gets the far end for each run. The pair lasts as long as the call, so that a signal
     * handler can write to it at any moment. */
    int near_end, far_end;
    atomic_bool cancelled;
};
