/* hutch.http: preview 1 has no way to reach the network. */
#include "base/scope.h"
#include "wasm/wasi/host.h"
#include "wasm/web.h"

/* As in guests/include/hutch_guest.h. */
struct guest_request {
    uint32_t method, url, headers, body, body_size, flags, timeout_ms;
};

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
    int error = web_send(&request, &response);
    if (answer.text_size) {
        size_t size =
            response.text.length < answer.text_size ? response.text.length : answer.text_size - 1;
        memcpy(text, size ? response.text.data : "", size);
        text[size] = '\0';
    }
    CHECK(error);
    answer.status = response.status;
    struct descriptor body = {.fd = take_fd(&response.body),
                              .rights = RIGHTS_OF_FILES & ~RIGHT_FD_WRITE};
    CHECK(descriptor_add(wasi, body, &answer.body));
    return guest_put(wasi, U32(1), &answer, sizeof answer);
}
