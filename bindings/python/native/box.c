/* Box: an open toolbox. A call is one function from start to end, so that no KeyboardInterrupt can
 * come between making something and freeing it. */
#include "flight.h"

struct box {
    PyObject base;
    hutch_toolbox *toolbox;
    pid_t owner;
    bool is_closed; /* The toolbox stays until its last call has ended. */
};

static bool is_usable(const struct box *box) {
    if (box->is_closed)
        return refuse("the sandbox is closed; open a new one");
    return box->owner == getpid() ||
           refuse("the sandbox belongs to the process that this one was forked from; open a new "
                  "one here");
}

static void close_when_idle(struct box *box) {
    hutch_toolbox *toolbox = box->toolbox;
    if (!box->is_closed || box->owner != getpid() || flights_use(&box->base))
        return;
    box->toolbox = NULL;
    WITHOUT_GIL(hutch_toolbox_close(toolbox));
}

static PyObject *box_close(struct box *box, PyObject *Py_UNUSED(nothing)) {
    box->is_closed = true;
    flights_ground(&box->base);
    close_when_idle(box);
    Py_RETURN_NONE;
}

static void box_free(struct box *box) {
    box->is_closed = true;
    close_when_idle(box);
    free_instance(&box->base);
}

static PyObject *box_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *files, *settings;
    if (!PyArg_ParseTuple(args, "OO", &files, &settings))
        return NULL;
    SCOPED(drop_policy) hutch_policy *policy = policy_from(files, settings);
    OWNED *self = policy ? PyType_GenericAlloc(type, 0) : NULL;
    if (!self)
        return NULL;
    struct box *box = (struct box *)self;
    box->owner = getpid();
    hutch_error error;
    hutch_status status;
    WITHOUT_GIL(status = hutch_toolbox_open(policy, &box->toolbox, &error));
    return succeeds(status, &error) ? Py_NewRef(self) : NULL;
}

static void drop_words(const char ***words) {
    free((void *)*words);
}

#define WORDS SCOPED(drop_words) const char **

/* Borrows the bytes in `list`, and adds a NULL. */
static const char **words_from(PyObject *list) {
    Py_ssize_t count = PyList_Size(list);
    const char **words = count < 0 ? NULL : (const char **)calloc((size_t)count + 1, sizeof *words);
    if (!words && count >= 0)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; words && i < count; i++)
        if (!PyArg_Parse(PyList_GetItem(list, i), "y", &words[i])) {
            free((void *)words);
            return NULL;
        }
    return words;
}

static void drop_call(hutch_call **call) {
    hutch_call_free(*call);
}

static void drop_result(hutch_result **result) {
    hutch_result_free(*result);
}

/* Gives all but the output as JSON, the exit code or else -1, and the output's raw bytes. */
static PyObject *result_to_python(hutch_result *result) {
    Py_ssize_t out = (Py_ssize_t)result->out.size, err = (Py_ssize_t)result->err.size;
    result->out.size = result->err.size = 0;
    SCOPED(drop_text) char *json = hutch_result_json(result);
    if (!json)
        return PyErr_NoMemory();
    return Py_BuildValue("siy#y#", json, result->status == HUTCH_EXITED ? result->exit_code : -1,
                         out ? result->out.data : "", out, err ? result->err.data : "", err);
}

static PyObject *carry_out(struct box *box, hutch_call *call, PyObject *options) {
    struct flight plan = {&box->base, call};
    const char *input;
    Py_ssize_t input_size;
    PyObject *settings;
    int merges;
    if (!PyArg_ParseTuple(options, "y#OpOOp", &input, &input_size, &settings, &merges, &plan.output,
                          &plan.token, &plan.hears_signals))
        return NULL;
    hutch_error error;
    SCOPED(drop_policy) hutch_policy *narrower = policy_from(NULL, settings);
    if (!narrower || !succeeds(hutch_call_narrow(call, narrower, &error), &error))
        return NULL;
    hutch_call_set_stdin(call, input, (size_t)input_size);
    if (merges)
        hutch_call_merge_output(call);

    struct flight *flight = is_usable(box) ? flight_begin(&plan) : NULL;
    if (!flight)
        return NULL;
    SCOPED(drop_result) hutch_result *result = NULL;
    hutch_status status =
        hutch_sandbox_run(hutch_toolbox_sandbox(box->toolbox), call, &result, &error);
    bool is_calm = flight_end(flight);
    close_when_idle(box);
    return is_calm && succeeds(status, &error) ? result_to_python(result) : NULL;
}

static PyObject *box_run(struct box *box, PyObject *args) {
    PyObject *words, *options;
    WORDS argv = PyArg_ParseTuple(args, "OO", &words, &options) ? words_from(words) : NULL;
    hutch_error error;
    SCOPED(drop_call) hutch_call *call = NULL;
    if (!argv || !succeeds(hutch_call_new(argv, &call, &error), &error))
        return NULL;
    return carry_out(box, call, options);
}

static PyObject *box_exec(struct box *box, PyObject *args) {
    const char *language, *code;
    Py_ssize_t size;
    PyObject *argument_list, *compile_list, *options;
    int keep_state;
    if (!PyArg_ParseTuple(args, "sy#OOpO", &language, &code, &size, &argument_list, &compile_list,
                          &keep_state, &options))
        return NULL;
    WORDS arguments = words_from(argument_list);
    WORDS compile_args = arguments ? words_from(compile_list) : NULL;
    hutch_snippet snippet = {language, code, (size_t)size, arguments, compile_args, keep_state};
    hutch_error error;
    SCOPED(drop_call) hutch_call *call = NULL;
    if (!compile_args || !succeeds(hutch_call_new_snippet(&snippet, &call, &error), &error))
        return NULL;
    return carry_out(box, call, options);
}

static void drop_tool_call(hutch_tool_call **call) {
    hutch_tool_call_free(*call);
}

static void drop_tool_result(hutch_tool_result **result) {
    hutch_tool_result_free(*result);
}

static PyObject *tool_result_to_python(const hutch_tool_result *result) {
    OWNED *images = PyList_New(0);
    for (size_t i = 0; images && i < result->image_count; i++)
        if (!append(images,
                    Py_BuildValue("ss", result->images[i].mime_type, result->images[i].base64)))
            return NULL;
    return Py_BuildValue("sO", result->json, images);
}

static PyObject *box_tool(struct box *box, PyObject *args) {
    struct flight plan = {&box->base, .output = Py_None};
    const char *name, *parameters;
    Py_ssize_t size;
    hutch_error error;
    SCOPED(drop_tool_call) hutch_tool_call *call = NULL;
    if (!PyArg_ParseTuple(args, "sy#Op", &name, &parameters, &size, &plan.token,
                          &plan.hears_signals) ||
        !succeeds(hutch_tool_call_new(name, parameters, (size_t)size, &call, &error), &error))
        return NULL;
    plan.tool_call = call;
    struct flight *flight = is_usable(box) ? flight_begin(&plan) : NULL;
    if (!flight)
        return NULL;
    SCOPED(drop_tool_result) hutch_tool_result *result = NULL;
    hutch_status status = hutch_toolbox_run(box->toolbox, call, &result, &error);
    bool is_calm = flight_end(flight);
    close_when_idle(box);
    return is_calm && succeeds(status, &error) ? tool_result_to_python(result) : NULL;
}

/* Read once, by the thread that opened the box, before any other can close it. */
static PyObject *box_describe(struct box *box, PyObject *Py_UNUSED(nothing)) {
    OWNED *tools = is_usable(box) ? PyList_New(0) : NULL;
    if (!tools)
        return NULL;
    const hutch_tool *tool;
    for (size_t i = 0; (tool = hutch_toolbox_tool_at(box->toolbox, i)); i++)
        if (!append(tools, Py_BuildValue("sss", tool->name, tool->description, tool->input_schema)))
            return NULL;
    return Py_BuildValue("Os", tools, hutch_toolbox_instructions(box->toolbox));
}

/* This keeps the GIL, so that the box cannot be closed meanwhile. */
static PyObject *box_allow(struct box *box, PyObject *args) {
    const char *key, *value;
    hutch_error error;
    if (!PyArg_ParseTuple(args, "sy", &key, &value) || !is_usable(box) ||
        !succeeds(hutch_sandbox_allow(hutch_toolbox_sandbox(box->toolbox), key, value, &error),
                  &error))
        return NULL;
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"run", (PyCFunction)box_run, METH_VARARGS},
    {"exec", (PyCFunction)box_exec, METH_VARARGS},
    {"tool", (PyCFunction)box_tool, METH_VARARGS},
    {"allow", (PyCFunction)box_allow, METH_VARARGS},
    {"describe", (PyCFunction)box_describe, METH_NOARGS},
    {"close", (PyCFunction)box_close, METH_NOARGS},
    {0},
};

PyType_Spec box_spec = {
    "hutch._native.Box", sizeof(struct box), .flags = Py_TPFLAGS_DEFAULT,
    .slots = (PyType_Slot[]){
        {Py_tp_new, box_new}, {Py_tp_dealloc, box_free}, {Py_tp_methods, methods}, {0}}};
