/* What a caller asks for. */
#pragma once

#include <poll.h>
#include <stdatomic.h>
#include <termios.h>

#include "base/buffer.h"
#include "jail/protocol.h"
#include "policy/policy.h"

/* Where a guest's three streams come from and go to. */
struct plumbing {
    const char *input;
    size_t input_size;
    int input_fd; /* Used in place of `input`, unless it is -1. */
    hutch_output_fn *output;
    void *output_context;
    bool merged;
    bool terminal; /* The guest gets one like `terminal_fd`, with that one's first `modes`. */
    int terminal_fd;
    const char *terminal_type; /* For TERM; or NULL. */
    struct termios modes;
};

enum file_access { FILES_WRITE, FILES_READ, FILES_NONE };

/* What a toolbox adds to a call. */
struct module_call {
    const char *path; /* A Wasm file of the host, to run in place of argv[0]; or NULL. */
    /* Set for Hutch's own modules, which come precompiled and see the jail as native code does. */
    const char *built_in_cache;
    enum file_access files;
    struct limits ceiling; /* Lowers those of the sandbox's limits that are higher. */
};

/* What a language adds to a call that is one step of a snippet. */
struct step {
    uint64_t started; /* When the first step did, since they share a deadline; or zero. */
    bool may_spawn;   /* A compiler does, whatever binds the snippet. */
    struct resident_spec resident;
    text_list errand;
};

/* Splits a snippet that is compiled into calls, which may run in different sandboxes. */
struct build {
    struct buffer program; /* What the compiler made, which is as untrusted as the snippet. */
    bool is_done;          /* Until it is, the call only compiles. From then on it only runs. */
};

struct pulse {
    hutch_pulse_fn *run; /* Or NULL. */
    void *context;
    uint64_t due;
};

typedef hutch_status snippet_fn(hutch_sandbox *sandbox, hutch_call *call, hutch_result **out,
                                hutch_error *err);

struct hutch_call {
    hutch_policy overlay; /* Its arena holds `argv` too. */
    text_list argv;
    text_list toolchains; /* What a sandbox opened for this call looks for, in place of argv[0]. */
    struct plumbing plumbing;
    struct module_call module;
    hutch_snippet snippet;   /* A copy in the arena. Its language is NULL for a program. */
    snippet_fn *run_snippet; /* Likewise NULL. */
    struct build *build;     /* Or NULL. */
    struct step step;
    uint64_t max_capture;            /* In place of max_output, unless it is zero. */
    const char *script, *script_dir; /* A shell's command, to explain a failure by, or NULL. */
    const char *caller_dir;          /* A live sandbox's client's current directory, or NULL. */
    struct pulse pulse;
    bool interrupt_was_typed;
    /* Init gets the far end for each run. The pair lasts as long as the call, so that a signal
     * handler can write to it at any moment. */
    int near_end, far_end;
    atomic_bool cancelled;
};

/* A signal that came too late for one run must not reach the next. */
void call_forget_signals(hutch_call *call);
/* As poll, but it keeps the call's pulse, and so may return zero early. */
int call_poll(hutch_call *call, struct pollfd *events, size_t count, int timeout_ms);
/* Sets `in_use`. Gives up if the call is cancelled or the deadline passes; a lock could not. */
bool call_wait_for_turn(hutch_call *call, atomic_flag *in_use, uint64_t deadline);
