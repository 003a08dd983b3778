#include "backtrace.h"

#include <cutils.h>
#include <string.h>

enum { MAX_FRAMES = 10 };

static void put_property(JSContext *context, JSValueConst error, const char *name,
                         const char *prefix, DynBuf *out) {
    JSValue value = JS_GetPropertyStr(context, error, name);
    const char *text = JS_IsString(value) ? JS_ToCString(context, value) : NULL;
    if (text && *text)
        dbuf_printf(out, "%s%s", prefix, text);
    JS_FreeCString(context, text);
    JS_FreeValue(context, value);
}

JSValue backtrace_finish(JSContext *context, JSValueConst error, JSValue frames) {
    const char *lines = JS_IsString(frames) ? JS_ToCString(context, frames) : NULL;
    if (!lines)
        return frames;
    DynBuf out;
    dbuf_init(&out);
    put_property(context, error, "name", "", &out);
    put_property(context, error, "message", ": ", &out);
    int kept = 0;
    for (const char *line = lines, *end; (end = strchr(line, '\n')); line = end + 1) {
        /* Native functions and the shims have no line numbers. */
        if (kept < MAX_FRAMES && memchr(line, ':', (size_t)(end - line))) {
            dbuf_printf(&out, "\n%.*s", (int)(end - line), line);
            kept++;
        }
    }
    JS_FreeCString(context, lines);
    if (!out.error && out.size) {
        JS_FreeValue(context, frames);
        frames = JS_NewStringLen(context, (const char *)out.buf, out.size);
    }
    dbuf_free(&out);
    return frames;
}
