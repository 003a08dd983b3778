/* hutch._native: libhutch for Python, on the stable ABI. The GIL guards all of its state. */
#pragma once

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "base/scope.h"
#include "hutch.h"

static inline void drop_object(PyObject **object) {
    Py_XDECREF(*object);
}

static inline void drop_policy(hutch_policy **policy) {
    hutch_policy_free(*policy);
}

#define OWNED SCOPED(drop_object) PyObject
#define WITHOUT_GIL(statement)                                                                     \
    do {                                                                                           \
        PyThreadState *released = PyEval_SaveThread();                                             \
        statement;                                                                                 \
        PyEval_RestoreThread(released);                                                            \
    } while (0)

/* Returns whether `status` is HUTCH_OK, and otherwise raises. */
bool succeeds(hutch_status status, const hutch_error *error);
/* Raises InvalidError, and returns false. */
bool refuse(const char *message);
/* From a list of policy files, and one of (key, value) pairs on top. All are bytes. */
hutch_policy *policy_from(PyObject *files, PyObject *settings);
/* Takes `item`, which is NULL if making it raised. */
bool append(PyObject *list, PyObject *item);
void free_instance(PyObject *self);

extern PyType_Spec box_spec, batch_spec;
