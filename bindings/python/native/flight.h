/* Calls that are running without the GIL, and the ways in which Python reaches them. */
#pragma once

#include "native.h"

struct flight {
    PyObject *box;
    hutch_call *call; /* This or the next is NULL. */
    hutch_tool_call *tool_call;
    PyObject *token;  /* A Cancellation, or None. */
    PyObject *output; /* Takes a stream's number and bytes; or None. */
    int hears_signals;

    PyThreadState *thread; /* NULL while it runs Python code. */
    bool raised;
    struct flight *next;
};

/* Releases the GIL, unless it raises and returns NULL. The copy that it returns is not on the
 * stack, since Python may end a daemon thread without unwinding it. */
struct flight *flight_begin(const struct flight *plan);
/* Takes the GIL and frees `flight`. Returns false if a signal handler or `output` has raised. */
bool flight_end(struct flight *flight);

/* Cancels all calls in `box`, and waits for those that are not running Python code: such code may
 * be the caller, or be waiting for it. */
void flights_ground(PyObject *box);
bool flights_use(PyObject *box);
PyObject *flights_cancel_by_token(PyObject *module, PyObject *token);
/* For a forked child, which has none of its parent's threads. */
void flights_forget(void);
