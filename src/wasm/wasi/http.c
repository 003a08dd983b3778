/* hutch.http: preview 1 has no way to reach the network. */
#include "base/scope.h"
#include "wasm/wasi/host.h"
#include "wasm/web.h"

/* As in guests/include/hutch_guest.h. */
struct guest_request {
    uint32_t method, url, headers, body, body_size, flags, timeout_ms;
};

enum { GUEST_HTTP_NO_WAIT = 4 };

struct guest_response {
    uint32_t text, text_size, status, body;
};

static const char *guest_text(const struct wasi *wasi, uint32_t address) {
    const char *text = guest_bytes(wasi, address, 1);
    return text && memchr(text, '\0', wasi->size - address) ? text : NULL;
}

static int guest_get(const struct wasi *wasi, uint32_t address, void *into, size_t size) {
    const void *place = guest_bytes(wasi, address, size);
    if (place)
        memcpy(into, place, size);
    return place ? 0 : EFAULT;
}

static void put_text(char *into, size_t room, const struct buffer *text) {
    if (!room)
        return;
    size_t size = text->length < room ? text->length : room - 1;
    memcpy(into, size ? text->data : "", size);
    into[size] = '\0';
}

HOST_FUNCTION(http) {
    struct guest_request asked;
    struct guest_response answer;
    CHECK(guest_get(wasi, U32(0), &asked, sizeof asked));
    CHECK(guest_get(wasi, U32(1), &answer, sizeof answer));
    struct web_request request = {
        .method = guest_text(wasi, asked.method),
        .url = guest_text(wasi, asked.url),
        .headers = asked.headers ? guest_text(wasi, asked.headers) : "",
        .body = guest_bytes(wasi, asked.body, asked.body_size),
        .body_size = asked.body_size,
        .flags = asked.flags,
        .timeout_ms = asked.timeout_ms,
    };
    char *text = guest_bytes(wasi, answer.text, answer.text_size);
    if (!request.method || !request.url || !request.headers || !request.body || !text)
        return EFAULT;

    SCOPED(web_response_free) struct web_response response;
    int error = (asked.flags & GUEST_HTTP_NO_WAIT ? web_begin : web_send)(&request, &response);
    put_text(text, answer.text_size, &response.text);
    CHECK(error);
    answer.status = response.status;
    struct descriptor body = {.fd = take_fd(&response.body),
                              .rights = RIGHTS_OF_FILES & ~RIGHT_FD_WRITE};
    CHECK(descriptor_add(wasi, body, &answer.body));
    return guest_put(wasi, U32(1), &answer, sizeof answer);
}

HOST_FUNCTION(http_wait) {
    struct guest_response answer;
    struct descriptor *body;
    CHECK(guest_get(wasi, U32(0), &answer, sizeof answer));
    CHECK(descriptor_get(wasi, answer.body, RIGHT_FD_READ, &body));
    char *text = guest_bytes(wasi, answer.text, answer.text_size);
    if (!text)
        return EFAULT;
    SCOPED(web_response_free) struct web_response response = WEB_RESPONSE_NONE;
    int error = web_await(body->fd, &response);
    put_text(text, answer.text_size, &response.text);
    CHECK(error);
    answer.status = response.status;
    return guest_put(wasi, U32(0), &answer, sizeof answer);
}
