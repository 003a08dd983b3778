/* The functions of `host`, the object through which the shims reach the engine and WASI. */
#pragma once

#include <quickjs.h>
#include <stdbool.h>

/* The engine pads `argv` with undefined up to the length in the function's table row. */
#define HOST_FUNCTION(name)                                                                        \
    static JSValue name(JSContext *context, JSValueConst self, int argc, JSValueConst *argv)

#define HOST_ADD(functions)                                                                        \
    JS_SetPropertyFunctionList(context, host, functions, sizeof(functions) / sizeof *(functions))

void files_add(JSContext *context, JSValueConst host);
void network_add(JSContext *context, JSValueConst host);
void scripts_add(JSContext *context, JSValueConst host);
void system_add(JSContext *context, JSValueConst host);
void text_add(JSContext *context, JSValueConst host);

struct text {
    JSContext *context;
    const char *data;
    size_t size;
};

static inline struct text text_of(JSContext *context, JSValueConst value) {
    struct text text = {context};
    text.data = JS_ToCStringLen(context, &text.size, value);
    return text;
}

static inline void text_drop(struct text *text) {
    JS_FreeCString(text->context, text->data);
}

/* These declare `name` from an argument, or return the exception. */
#define TEXT(name, index)                                                                          \
    __attribute__((cleanup(text_drop))) struct text name = text_of(context, argv[index]);          \
    if (!(name).data)                                                                              \
    return JS_EXCEPTION

#define NUMBER(name, index)                                                                        \
    double name;                                                                                   \
    if (JS_ToFloat64(context, &(name), argv[index]) < 0)                                           \
    return JS_EXCEPTION

#define BYTES(name, index)                                                                         \
    struct bytes name;                                                                             \
    if (!bytes_of(context, argv[index], &(name)))                                                  \
    return JS_EXCEPTION

/* Borrowed from a typed array. */
struct bytes {
    uint8_t *data;
    size_t size;
};

static inline bool bytes_of(JSContext *context, JSValueConst array, struct bytes *bytes) {
    size_t offset, whole;
    JSValue buffer = JS_GetTypedArrayBuffer(context, array, &offset, &bytes->size, NULL);
    if (JS_IsException(buffer))
        return false;
    uint8_t *start = JS_GetArrayBuffer(context, &whole, buffer);
    JS_FreeValue(context, buffer);
    bytes->data = start ? start + offset : NULL;
    return start;
}
