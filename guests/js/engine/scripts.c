/* The host functions that compile and run code. The engine's questions go to hooks on `host`. */
#include "host.h"

static JSValue hooks;

/* Takes the arguments. */
static JSValue call_hook(JSContext *context, const char *name, int count, JSValue *arguments) {
    JSValue hook = JS_GetPropertyStr(context, hooks, name);
    JSValue result = JS_UNDEFINED;
    if (JS_IsFunction(context, hook))
        result = JS_Call(context, hook, JS_UNDEFINED, count, arguments);
    JS_FreeValue(context, hook);
    for (int i = 0; i < count; i++)
        JS_FreeValue(context, arguments[i]);
    return result;
}

/* (source, name, is a module). Scripts may await at their top level too. */
HOST_FUNCTION(compile) {
    TEXT(source, 0);
    TEXT(name, 1);
    bool is_module = JS_ToBool(context, argv[2]);
    int flags = is_module ? JS_EVAL_TYPE_MODULE : JS_EVAL_TYPE_GLOBAL | JS_EVAL_FLAG_ASYNC;
    JSValue code =
        JS_Eval(context, source.data, source.size, name.data, flags | JS_EVAL_FLAG_COMPILE_ONLY);
    if (is_module && !JS_IsException(code)) {
        JSValue meta = JS_GetImportMeta(context, JS_VALUE_GET_PTR(code));
        JS_FreeValue(context, call_hook(context, "describeModule", 2,
                                        (JSValue[]){meta, JS_DupValue(context, argv[1])}));
    }
    return code;
}

/* Runs what `compile` gave, and returns a promise. */
HOST_FUNCTION(run) {
    return JS_EvalFunction(context, JS_DupValue(context, argv[0]));
}

HOST_FUNCTION(evaluate) {
    TEXT(source, 0);
    TEXT(name, 1);
    return JS_Eval(context, source.data, source.size, name.data, JS_EVAL_TYPE_GLOBAL);
}

HOST_FUNCTION(run_jobs) {
    JSContext *failed;
    int ran;
    while ((ran = JS_ExecutePendingJob(JS_GetRuntime(context), &failed)) > 0)
        continue;
    return ran < 0 ? JS_EXCEPTION : JS_UNDEFINED;
}

/* Returns [0 if pending, 1 if fulfilled or 2 if rejected, the result]. */
HOST_FUNCTION(promise_state) {
    JSValue pair = JS_NewArray(context);
    JS_SetPropertyUint32(context, pair, 0, JS_NewInt32(context, JS_PromiseState(context, argv[0])));
    JS_SetPropertyUint32(context, pair, 1, JS_PromiseResult(context, argv[0]));
    return pair;
}

static char *resolve_module(JSContext *context, const char *importer, const char *request,
                            void *unused) {
    JSValue found =
        call_hook(context, "resolveModule", 2,
                  (JSValue[]){JS_NewString(context, request), JS_NewString(context, importer)});
    if (JS_IsException(found))
        return NULL;
    struct text name = text_of(context, found);
    char *copy = name.data ? js_strdup(context, name.data) : NULL;
    text_drop(&name);
    JS_FreeValue(context, found);
    return copy;
}

static JSModuleDef *load_module(JSContext *context, const char *name, void *unused) {
    JSValue code = call_hook(context, "loadModule", 1, (JSValue[]){JS_NewString(context, name)});
    JSModuleDef *module = JS_VALUE_GET_TAG(code) == JS_TAG_MODULE ? JS_VALUE_GET_PTR(code) : NULL;
    /* The engine's list of modules keeps it alive. */
    JS_FreeValue(context, code);
    return module;
}

static void track_rejection(JSContext *context, JSValueConst promise, JSValueConst reason,
                            JS_BOOL is_handled, void *unused) {
    JSValue arguments[] = {JS_DupValue(context, promise), JS_DupValue(context, reason),
                           JS_NewBool(context, is_handled)};
    JS_FreeValue(context, call_hook(context, "trackRejection", 3, arguments));
}

/* CMakeLists.txt adds this to the engine. It is false for a native or bound function. */
JS_BOOL JS_IsUncalled(JSValueConst function);

HOST_FUNCTION(is_uncalled) {
    return JS_NewBool(context, JS_IsUncalled(argv[0]));
}

void scripts_add(JSContext *context, JSValueConst host) {
    static const JSCFunctionListEntry functions[] = {
        JS_CFUNC_DEF("compile", 3, compile),
        JS_CFUNC_DEF("run", 1, run),
        JS_CFUNC_DEF("evaluate", 2, evaluate),
        JS_CFUNC_DEF("runJobs", 0, run_jobs),
        JS_CFUNC_DEF("promiseState", 1, promise_state),
        JS_CFUNC_DEF("isUncalled", 1, is_uncalled),
    };
    HOST_ADD(functions);
    hooks = JS_DupValue(context, host);
    JS_SetModuleLoaderFunc(JS_GetRuntime(context), resolve_module, load_module, NULL);
    JS_SetHostPromiseRejectionTracker(JS_GetRuntime(context), track_rejection, NULL);
}
