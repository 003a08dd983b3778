/* The host functions that turn strings into bytes and back, which is slow in JavaScript. */
#include <cutils.h>
#include <stdbool.h>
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

/* The engine spells one in three bytes, as many as U+FFFD takes. */
static bool is_lone_surrogate(const uint8_t *at) {
    return at[0] == 0xed && at[1] >= 0xa0;
}

HOST_FUNCTION(encode_utf8) {
    TEXT(text, 0);
    struct bytes out;
    JSValue buffer = copy_of(context, &text, &out);
    for (size_t i = 0; i + 2 < out.size; i++)
        if (is_lone_surrogate(out.data + i))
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

/* Returns how many bytes at the start are UTF-8. */
static size_t valid_size(const uint8_t *data, size_t size) {
    const uint8_t *at = data, *end = data + size;
    for (const uint8_t *next = at; at < end; at = next) {
        int code = *at < 0x80 ? *next++ : unicode_from_utf8(at, (int)(end - at), &next);
        if (code < 0 || code > 0x10ffff || is_surrogate((uint32_t)code))
            break;
    }
    return (size_t)(at - data);
}

HOST_FUNCTION(is_utf8) {
    BYTES(bytes, 0);
    return JS_NewBool(context, valid_size(bytes.data, bytes.size) == bytes.size);
}

/* A byte that is not UTF-8 becomes a lone surrogate, U+DC00 plus its value, as no text has one. */
HOST_FUNCTION(decode_lossless) {
    BYTES(bytes, 0);
    size_t at = valid_size(bytes.data, bytes.size), size = at;
    if (at == bytes.size)
        return JS_NewStringLen(context, (const char *)bytes.data, size);
    if (bytes.size > SIZE_MAX / 3)
        return JS_ThrowOutOfMemory(context);
    uint8_t *out = js_malloc(context, 3 * bytes.size);
    if (!out)
        return JS_EXCEPTION;
    memcpy(out, bytes.data, size);
    while (at < bytes.size) {
        size += (size_t)unicode_to_utf8(out + size, 0xdc00u + bytes.data[at++]);
        size_t valid = valid_size(bytes.data + at, bytes.size - at);
        memcpy(out + size, bytes.data + at, valid);
        at += valid;
        size += valid;
    }
    JSValue text = JS_NewStringLen(context, (const char *)out, size);
    js_free(context, out);
    return text;
}

/* The inverse of decode_lossless. */
HOST_FUNCTION(encode_lossless) {
    TEXT(text, 0);
    uint8_t *out = js_malloc(context, text.size + 1), *to = out;
    if (!out)
        return JS_EXCEPTION;
    for (const uint8_t *at = (const uint8_t *)text.data, *end = at + text.size; at < end;) {
        if (!is_lone_surrogate(at)) {
            *to++ = *at++;
            continue;
        }
        int byte = unicode_from_utf8(at, 3, &at) - 0xdc00;
        if (byte >= 0x80 && byte <= 0xff)
            *to++ = (uint8_t)byte;
        else
            to += unicode_to_utf8(to, 0xfffd);
    }
    JSValue buffer = JS_NewArrayBufferCopy(context, out, (size_t)(to - out));
    js_free(context, out);
    return buffer;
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
        JS_CFUNC_DEF("encodeLossless", 1, encode_lossless),
        JS_CFUNC_DEF("decodeLossless", 1, decode_lossless),
        JS_CFUNC_DEF("encodeLatin1", 1, encode_latin1),
        JS_CFUNC_DEF("decodeLatin1", 1, decode_latin1),
    };
    HOST_ADD(functions);
}
