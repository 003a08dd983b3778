#include "flight.h"

static struct flight *flights;

static void cancel(const struct flight *flight) {
    if (flight->call)
        hutch_call_cancel(flight->call);
    else
        hutch_tool_call_cancel(flight->tool_call);
}

static void enter_python(struct flight *flight) {
    PyEval_RestoreThread(flight->thread);
    flight->thread = NULL;
}

/* An exception stays with the thread until the call has ended. */
static void leave_python(struct flight *flight) {
    flight->raised = PyErr_Occurred();
    if (flight->raised)
        cancel(flight);
    PyThreadState *thread = PyThreadState_Get();
    flight->thread = thread;
    PyEval_SaveThread();
}

static void handle_signals(void *context) {
    struct flight *flight = context;
    if (flight->raised)
        return;
    enter_python(flight);
    PyErr_CheckSignals();
    leave_python(flight);
}

static bool pass_output(void *context, hutch_stream stream, const char *data, size_t size) {
    struct flight *flight = context;
    if (flight->raised || !size)
        return true;
    enter_python(flight);
    Py_XDECREF(PyObject_CallFunction(flight->output, "iy#", stream, data, (Py_ssize_t)size));
    leave_python(flight);
    return true;
}

/* -1 for an exception. Apart from its caller, which may own nothing once it has left Python. */
static int was_cancelled(PyObject *token) {
    if (token == Py_None)
        return false;
    OWNED *cancelled = PyObject_GetAttrString(token, "cancelled");
    return cancelled ? cancelled == Py_True : -1;
}

struct flight *flight_begin(const struct flight *plan) {
    int cancelled = was_cancelled(plan->token);
    if (cancelled < 0)
        return NULL;
    struct flight *flight = malloc(sizeof *flight);
    if (!flight) {
        PyErr_NoMemory();
        return NULL;
    }
    *flight = *plan;
    flight->next = flights;
    flights = flight;
    if (cancelled)
        cancel(flight);
    if (flight->hears_signals && flight->call)
        hutch_call_set_pulse(flight->call, handle_signals, flight);
    else if (flight->hears_signals)
        hutch_tool_call_set_pulse(flight->tool_call, handle_signals, flight);
    if (flight->output != Py_None)
        hutch_call_set_output(flight->call, pass_output, flight);
    leave_python(flight);
    return flight;
}

bool flight_end(struct flight *flight) {
    enter_python(flight);
    struct flight **link = &flights;
    while (*link && *link != flight)
        link = &(*link)->next;
    if (*link)
        *link = flight->next;
    free(flight);
    return !PyErr_Occurred();
}

void flights_ground(PyObject *box) {
    for (;;) {
        bool must_wait = false;
        for (const struct flight *flight = flights; flight; flight = flight->next) {
            if (flight->box != box)
                continue;
            cancel(flight);
            must_wait |= flight->thread != NULL;
        }
        if (!must_wait)
            return;
        WITHOUT_GIL(usleep(1000));
    }
}

bool flights_use(PyObject *box) {
    const struct flight *flight = flights;
    while (flight && flight->box != box)
        flight = flight->next;
    return flight;
}

PyObject *flights_cancel_by_token(PyObject *Py_UNUSED(module), PyObject *token) {
    for (const struct flight *flight = flights; flight; flight = flight->next)
        if (flight->token == token)
            cancel(flight);
    Py_RETURN_NONE;
}

void flights_forget(void) {
    flights = NULL;
}
