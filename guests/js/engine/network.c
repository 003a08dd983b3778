/* The host functions for HTTP. A response's body is a descriptor, read and closed like a file's. */
#include <hutch_guest.h>
#include <poll.h>

#include "host.h"

enum { MAX_HEAD = 128 << 10 };

/* Sends `request`, or if that is NULL takes the head that has come on `body`. Returns [WASI errno,
 * the bytes of the head or the reason, status, body]. */
static JSValue take_step(JSContext *context, const hutch_http_request *request, int body) {
    hutch_http_response response = {js_malloc(context, MAX_HEAD), MAX_HEAD, .body = body};
    if (!response.text)
        return JS_EXCEPTION;
    *response.text = '\0';
    int error = request ? hutch_http(request, &response) : hutch_http_wait(&response);
    JSValue fields[] = {
        JS_NewInt32(context, error),
        JS_NewArrayBufferCopy(context, (uint8_t *)response.text, strlen(response.text)),
        JS_NewUint32(context, response.status),
        JS_NewInt32(context, response.body),
    };
    js_free(context, response.text);
    JSValue array = JS_NewArray(context);
    for (uint32_t i = 0; i < sizeof fields / sizeof *fields; i++)
        JS_SetPropertyUint32(context, array, i, fields[i]);
    return array;
}

HOST_FUNCTION(send_request) {
    TEXT(method, 0);
    TEXT(url, 1);
    BYTES(headers, 2); /* With its NUL. */
    BYTES(body, 3);
    NUMBER(flags, 4);
    NUMBER(timeout, 5);
    hutch_http_request request = {method.data,      url.data,  (const char *)headers.data,
                                  body.data,        body.size, (uint32_t)flags,
                                  (uint32_t)timeout};
    request.flags |= HUTCH_HTTP_NO_WAIT;
    return take_step(context, &request, -1);
}

HOST_FUNCTION(take_head) {
    NUMBER(body, 0);
    return take_step(context, NULL, (int)body);
}

/* Waits until a descriptor in an Int32Array can be read, and returns it; or -1 when the
 * milliseconds have passed, unless they are negative. */
HOST_FUNCTION(first_readable) {
    BYTES(descriptors, 0);
    NUMBER(timeout, 1);
    size_t count = descriptors.size / sizeof(int);
    struct pollfd *polled = js_mallocz(context, count * sizeof *polled);
    if (!polled)
        return JS_EXCEPTION;
    for (size_t i = 0; i < count; i++)
        polled[i] = (struct pollfd){((int *)descriptors.data)[i], POLLIN};
    int ready = poll(polled, count, (int)timeout) < 0 ? polled->fd : -1;
    for (size_t i = 0; i < count && ready < 0; i++)
        ready = polled[i].revents ? polled[i].fd : -1;
    js_free(context, polled);
    return JS_NewInt32(context, ready);
}

void network_add(JSContext *context, JSValueConst host) {
    static const JSCFunctionListEntry functions[] = {
        JS_CFUNC_DEF("sendRequest", 6, send_request),
        JS_CFUNC_DEF("takeHead", 1, take_head),
        JS_CFUNC_DEF("firstReadable", 2, first_readable),
    };
    HOST_ADD(functions);
}
