/* Batch: libhutch's, for one generator. Python lets only one thread at a time run that. */
#include "native.h"

struct batch {
    PyObject base;
    hutch_batch *jobs;
    pid_t owner;
};

static bool is_usable(const struct batch *batch) {
    return (batch->jobs && batch->owner == getpid()) ||
           refuse("the batch is closed, or belongs to the process that this one was forked from; "
                  "call map again");
}

static PyObject *batch_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *files, *settings;
    Py_ssize_t workers;
    const char *language;
    if (!PyArg_ParseTuple(args, "OOnz", &files, &settings, &workers, &language))
        return NULL;
    SCOPED(drop_policy) hutch_policy *policy = policy_from(files, settings);
    OWNED *self = policy ? PyType_GenericAlloc(type, 0) : NULL;
    if (!self)
        return NULL;
    struct batch *batch = (struct batch *)self;
    batch->owner = getpid();
    hutch_batch_options options = {(size_t)workers, language};
    hutch_error error;
    hutch_status status;
    WITHOUT_GIL(status = hutch_batch_open(policy, &options, &batch->jobs, &error));
    return succeeds(status, &error) ? Py_NewRef(self) : NULL;
}

static void end_jobs(struct batch *batch) {
    hutch_batch *jobs = batch->jobs;
    batch->jobs = NULL;
    WITHOUT_GIL(hutch_batch_close(jobs));
}

static PyObject *batch_close(struct batch *batch, PyObject *Py_UNUSED(nothing)) {
    end_jobs(batch);
    Py_RETURN_NONE;
}

static void batch_free(struct batch *batch) {
    end_jobs(batch);
    free_instance(&batch->base);
}

static PyObject *batch_room(struct batch *batch, PyObject *Py_UNUSED(nothing)) {
    return is_usable(batch) ? PyLong_FromSize_t(hutch_batch_room(batch->jobs)) : NULL;
}

static PyObject *batch_add(struct batch *batch, PyObject *args) {
    unsigned long long number;
    const char *job;
    Py_ssize_t size;
    hutch_error error;
    if (!PyArg_ParseTuple(args, "Ky#", &number, &job, &size) || !is_usable(batch) ||
        !succeeds(hutch_batch_add(batch->jobs, number, job, (size_t)size, &error), &error))
        return NULL;
    Py_RETURN_NONE;
}

/* It wakes now and then, since a signal may come just before the wait, or to another thread. */
static PyObject *batch_take(struct batch *batch, PyObject *Py_UNUSED(nothing)) {
    enum { PULSE_MS = 50 };
    hutch_job_result *result = NULL;
    while (!result) {
        hutch_error error;
        hutch_status status;
        if (PyErr_CheckSignals() < 0 || !is_usable(batch))
            return NULL;
        WITHOUT_GIL(status = hutch_batch_next(batch->jobs, PULSE_MS, &result, &error));
        if (!succeeds(status, &error))
            return NULL;
    }
    PyObject *pair = Py_BuildValue("Ks", (unsigned long long)result->number, result->json);
    hutch_job_result_free(result);
    return pair;
}

static PyMethodDef methods[] = {
    {"room", (PyCFunction)batch_room, METH_NOARGS},
    {"add", (PyCFunction)batch_add, METH_VARARGS},
    {"take", (PyCFunction)batch_take, METH_NOARGS},
    {"close", (PyCFunction)batch_close, METH_NOARGS},
    {0},
};

PyType_Spec batch_spec = {
    "hutch._native.Batch", sizeof(struct batch), .flags = Py_TPFLAGS_DEFAULT,
    .slots = (PyType_Slot[]){
        {Py_tp_new, batch_new}, {Py_tp_dealloc, batch_free}, {Py_tp_methods, methods}, {0}}};
