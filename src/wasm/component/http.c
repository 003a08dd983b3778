#include "wasm/component/http.h"

#include <string.h>

#include "base/scope.h"
#include "wasm/web.h"

int http_send(const struct component_request *request, struct component_response *response) {
    struct web_request asked = {.method = request->method,
                                .url = request->url,
                                .headers = request->headers,
                                .body = request->body,
                                .body_size = request->body_size};
    SCOPED(web_response_free) struct web_response answer;
    int error = web_send(&asked, &answer);
    const char *text = answer.text.length ? answer.text.data : "";
    const char *end_of_url = error ? NULL : memchr(text, '\n', answer.text.length);
    size_t skipped = end_of_url ? (size_t)(end_of_url - text) : 0;
    response->status = (uint16_t)answer.status;
    response->body = take_fd(&answer.body);
    wasm_byte_vec_new(&response->text, answer.text.length - skipped, text + skipped);
    return error;
}
