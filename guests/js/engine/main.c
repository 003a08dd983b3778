/* The engine's life. The build calls the exports to load a program, then saves the memory as the
 * module's image; so `main` finds that program loaded, and only calls its `host.start`. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "heap.h"
#include "host.h"

#define EXPORT(name) __attribute__((export_name(#name))) name

enum {
    /* QuickJS can watch only the stack in linear memory. This much of it runs out before the
     * 1 MiB of the machine's stack does, which would be a trap that no script can catch. */
    STACK_LIMIT = 320 << 10,
    /* A collection writes to every object, and so copies the whole image. Short runs need none. */
    GARBAGE_ALLOWANCE = 16 << 20,
};

char *EXPORT(image_allocate)(size_t size);
uint8_t *EXPORT(image_compile)(const char *source, size_t *size);
void EXPORT(image_load)(uint8_t *bytecode, size_t size);

static JSContext *context;
static JSValue host;

static JSValue checked(JSValue value) {
    if (!JS_IsException(value))
        return value;
    JSValue error = JS_GetException(context);
    if (JS_IsError(context, error))
        error = JS_GetPropertyStr(context, error, "stack");
    const char *text = JS_IsNull(error) ? NULL : JS_ToCString(context, error);
    dprintf(STDERR_FILENO, "%s\n", text ? text : "out of memory");
    _Exit(1);
}

static JSRuntime *start_engine(void) {
    JSRuntime *runtime = JS_NewRuntime2(&heap_functions, NULL);
    JS_SetMaxStackSize(runtime, STACK_LIMIT);
    context = JS_NewContext(runtime);
    return runtime;
}

char *image_allocate(size_t size) {
    return calloc(size + 1, 1);
}

/* Has an instance of its own, so that the parser's garbage stays out of the image. */
uint8_t *image_compile(const char *source, size_t *size) {
    JS_SetStripInfo(start_engine(), JS_STRIP_DEBUG);
    JSValue code = JS_Eval(context, source, strlen(source), "shims", JS_EVAL_FLAG_COMPILE_ONLY);
    return JS_WriteObject(context, size, checked(code), JS_WRITE_OBJ_BYTECODE);
}

/* The program is a function of `host`. It must not call WASI yet: libc would keep the answers. */
void image_load(uint8_t *bytecode, size_t size) {
    JSRuntime *runtime = start_engine();
    host = JS_NewObject(context);
    files_add(context, host);
    network_add(context, host);
    scripts_add(context, host);
    system_add(context, host);
    text_add(context, host);
    JSValue code = checked(JS_ReadObject(context, bytecode, size, JS_READ_OBJ_BYTECODE));
    free(bytecode);
    checked(JS_Call(context, checked(JS_EvalFunction(context, code)), JS_UNDEFINED, 1, &host));
    JS_RunGC(runtime);
    JSMemoryUsage usage;
    JS_ComputeMemoryUsage(runtime, &usage);
    JS_SetGCThreshold(runtime, (size_t)usage.malloc_size + GARBAGE_ALLOWANCE);
    heap_seal();
}

int main(int count, char **words) {
    JSValue list = JS_NewArray(context);
    for (int i = 1; i < count; i++)
        JS_SetPropertyUint32(context, list, (uint32_t)i - 1, JS_NewString(context, words[i]));
    checked(JS_Call(context, JS_GetPropertyStr(context, host, "start"), JS_UNDEFINED, 1, &list));
    return 0;
}
