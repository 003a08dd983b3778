/* The module, and what its types share. */
#include <pthread.h>

#include "flight.h"

bool succeeds(hutch_status status, const hutch_error *error) {
    static const char *const classes[] = {
        [HUTCH_INVALID] = "InvalidError", [HUTCH_DENIED] = "DeniedError",
        [HUTCH_LIMIT] = "LimitError",     [HUTCH_UNSUPPORTED] = "UnsupportedError",
        [HUTCH_SYSTEM] = "HostError",
    };
    if (status == HUTCH_OK)
        return true;
    OWNED *errors = PyImport_ImportModule("hutch._errors");
    OWNED *class = errors ? PyObject_GetAttrString(errors, classes[status]) : NULL;
    OWNED *message = class ? PyUnicode_FromFormat("%s", error->message) : NULL;
    if (message)
        PyErr_SetObject(class, message);
    return false;
}

bool refuse(const char *message) {
    hutch_error error;
    snprintf(error.message, sizeof error.message, "%s", message);
    return succeeds(HUTCH_INVALID, &error);
}

static bool fill_policy(hutch_policy *policy, PyObject *files, PyObject *settings) {
    hutch_error error;
    const char *key, *value;
    for (Py_ssize_t i = 0; files && i < PyList_Size(files); i++) {
        hutch_status status;
        if (!PyArg_Parse(PyList_GetItem(files, i), "y", &value))
            return false;
        WITHOUT_GIL(status = hutch_policy_load_file(policy, value, &error));
        if (!succeeds(status, &error))
            return false;
    }
    for (Py_ssize_t i = 0; i < PyList_Size(settings); i++)
        if (!PyArg_ParseTuple(PyList_GetItem(settings, i), "sy", &key, &value) ||
            !succeeds(hutch_policy_set(policy, key, value, &error), &error))
            return false;
    return !PyErr_Occurred();
}

hutch_policy *policy_from(PyObject *files, PyObject *settings) {
    hutch_policy *policy = hutch_policy_new();
    if (!policy)
        PyErr_NoMemory();
    else if (fill_policy(policy, files, settings))
        return policy;
    hutch_policy_free(policy);
    return NULL;
}

bool append(PyObject *list, PyObject *item) {
    OWNED *taken = item;
    return taken && PyList_Append(list, taken) == 0;
}

void free_instance(PyObject *self) {
    PyObject *type = (PyObject *)Py_TYPE(self);
    PyObject_Free(self);
    Py_DECREF(type);
}

static bool add_settings(PyObject *module) {
    OWNED *rows = PyList_New(0);
    const hutch_setting *row;
    for (size_t i = 0; rows && (row = hutch_setting_at(i)); i++)
        if (!append(rows,
                    Py_BuildValue("sszi", row->key, row->flag, row->flag_value, row->repeats)))
            return false;
    return PyModule_AddObjectRef(module, "SETTINGS", rows) == 0;
}

static bool add_type(PyObject *module, PyType_Spec *spec) {
    OWNED *type = PyType_FromSpec(spec);
    return type && PyModule_AddType(module, (PyTypeObject *)type) == 0;
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    static PyMethodDef functions[] = {{"cancel", flights_cancel_by_token, METH_O}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "hutch._native", NULL, -1, functions};
    if (pthread_atfork(NULL, NULL, flights_forget))
        return PyErr_NoMemory();
    OWNED *module = PyModule_Create(&definition);
    if (!module || !add_settings(module) || !add_type(module, &box_spec) ||
        !add_type(module, &batch_spec) ||
        PyModule_AddStringConstant(module, "VERSION", HUTCH_VERSION) < 0)
        return NULL;
    return Py_NewRef(module);
}
