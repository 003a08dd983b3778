/* The host functions that turn strings into bytes and back, which is slow in JavaScript. */
#include <cutils.h>
#include <string.h>

#include "host.h"

/* Returns an ArrayBuffer that is a copy of `text`, whose bytes the caller may change. */
static JSValue copy_of(JSContext *context, const struct text *text, struct bytes *copy) {
    JSValue buffer = JS_NewArrayBufferCopy(context, (const uint8_t *)text->data, text->size);
    *copy = (struct bytes){0};
    if (!JS_IsException(buffer))
        copy->data = JS_GetArrayBuffer(context, &copy->size, buffer);
    return buffer;
}

HOST_FUNCTION(encode_utf8) {
    TEXT(text, 0);
    struct bytes out;
    JSValue buffer = copy_of(context, &text, &out);
    /* The engine spells a lone surrogate in three bytes, as many as U+FFFD takes. */
    for (size_t i = 0; i + 2 < out.size; i++)
        if (out.data[i] == 0xed && out.data[i + 1] >= 0xa0)
            unicode_to_utf8(out.data + i, 0xfffd);
    return buffer;
}

HOST_FUNCTION(utf8_length) {
    TEXT(text, 0);
    return JS_NewInt64(context, (int64_t)text.size);
}

HOST_FUNCTION(decode_utf8) {
    BYTES(bytes, 0);
    return JS_NewStringLen(context, (const char *)bytes.data, bytes.size);
}

HOST_FUNCTION(is_utf8) {
    BYTES(bytes, 0);
    for (const uint8_t *at = bytes.data, *end = at + bytes.size; at < end;) {
        int code = *at < 0x80 ? *at++ : unicode_from_utf8(at, (int)(end - at), &at);
        if (code < 0 || code > 0x10ffff || is_surrogate((uint32_t)code))
            return JS_FALSE;
    }
    return JS_TRUE;
}

/* Returns null if a character does not fit in a byte. */
HOST_FUNCTION(encode_latin1) {
    TEXT(text, 0);
    uint8_t *out = js_malloc(context, text.size + 1);
    if (!out)
        return JS_EXCEPTION;
    size_t size = 0;
    int code = 0;
    for (const uint8_t *at = (const uint8_t *)text.data, *end = at + text.size;
         at < end && code <= 0xff;) {
        code = *at < 0x80 ? *at++ : unicode_from_utf8(at, (int)(end - at), &at);
        out[size++] = (uint8_t)code;
    }
    JSValue buffer = code <= 0xff ? JS_NewArrayBufferCopy(context, out, size) : JS_NULL;
    js_free(context, out);
    return buffer;
}

HOST_FUNCTION(decode_latin1) {
    BYTES(bytes, 0);
    uint8_t *utf8 = js_malloc(context, 2 * bytes.size + 1), *end = utf8;
    if (!utf8)
        return JS_EXCEPTION;
    for (size_t i = 0; i < bytes.size; i++) {
        if (bytes.data[i] < 0x80)
            *end++ = bytes.data[i];
        else
            end += unicode_to_utf8(end, bytes.data[i]);
    }
    JSValue text = JS_NewStringLen(context, (const char *)utf8, (size_t)(end - utf8));
    js_free(context, utf8);
    return text;
}

void text_add(JSContext *context, JSValueConst host) {
    static const JSCFunctionListEntry functions[] = {
        JS_CFUNC_DEF("encodeUtf8", 1, encode_utf8),
        JS_CFUNC_DEF("utf8Length", 1, utf8_length),
        JS_CFUNC_DEF("decodeUtf8", 1, decode_utf8),
        JS_CFUNC_DEF("isUtf8", 1, is_utf8),
        JS_CFUNC_DEF("encodeLatin1", 1, encode_latin1),
        JS_CFUNC_DEF("decodeLatin1", 1, decode_latin1),
    };
    HOST_ADD(functions);
}
