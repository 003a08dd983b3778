/* The host functions for the environment, time, randomness and exit. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <wasi/libc-environ.h>

#include "host.h"

HOST_FUNCTION(environment) {
    JSValue list = JS_NewArray(context);
    char **entries = __wasilibc_get_environ();
    for (uint32_t i = 0; entries[i]; i++)
        JS_SetPropertyUint32(context, list, i, JS_NewString(context, entries[i]));
    return list;
}

/* In milliseconds, as is the sleep below. */
HOST_FUNCTION(monotonic_time) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return JS_NewFloat64(context, (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6);
}

HOST_FUNCTION(sleep_for) {
    NUMBER(milliseconds, 0);
    int64_t nanoseconds = (int64_t)(milliseconds * 1e6);
    nanosleep(&(struct timespec){nanoseconds / 1000000000, (long)(nanoseconds % 1000000000)}, NULL);
    return JS_UNDEFINED;
}

HOST_FUNCTION(fill_randomly) {
    BYTES(into, 0);
    arc4random_buf(into.data, into.size);
    return JS_UNDEFINED;
}

/* Stands in for Math.random, whose seed would be frozen into the image. */
HOST_FUNCTION(random_fraction) {
    static bool is_seeded;
    static unsigned short state[3];
    if (!is_seeded)
        is_seeded = getentropy(state, sizeof state) == 0;
    return JS_NewFloat64(context, erand48(state));
}

HOST_FUNCTION(memory_size) {
    return JS_NewInt64(context, (int64_t)(uintptr_t)sbrk(0));
}

HOST_FUNCTION(exit_now) {
    NUMBER(code, 0);
    _Exit((int)code);
}

void system_add(JSContext *context, JSValueConst host) {
    static const JSCFunctionListEntry functions[] = {
        JS_CFUNC_DEF("environment", 0, environment), JS_CFUNC_DEF("now", 0, monotonic_time),
        JS_CFUNC_DEF("sleep", 1, sleep_for),         JS_CFUNC_DEF("fillRandomly", 1, fill_randomly),
        JS_CFUNC_DEF("random", 0, random_fraction),  JS_CFUNC_DEF("memorySize", 0, memory_size),
        JS_CFUNC_DEF("exit", 1, exit_now),
    };
    HOST_ADD(functions);
}
