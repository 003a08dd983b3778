#include "wasm/web.h"

#include <string.h>

#include "base/error.h"
#include "base/message.h"
#include "base/scope.h"
#include "jail/protocol.h"

static int fail(struct web_response *response, int error, const char *reason) {
    response->text.length = 0;
    buffer_put(&response->text, reason, strlen(reason));
    return error;
}

static bool send_all(int socket, const char *data, size_t size) {
    for (ssize_t sent; size; data += sent, size -= (size_t)sent)
        if ((sent = send(socket, data, size, MSG_NOSIGNAL)) < 0)
            return false;
    return true;
}

static bool receive_all(int socket, void *into, size_t size) {
    return !size || recv(socket, into, size, MSG_WAITALL) == (ssize_t)size;
}

/* Init passes the other end to the gate. The URL is for the denial, if there is no gate. */
static int reach_gate(const char *url) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    SCOPED(drop_fd) int near_end = ends[0];
    SCOPED(drop_fd) int far_end = ends[1];
    char start[MAX_NOTE_SIZE / 2] = "";
    memcpy(start, url, strnlen(url, sizeof start - 1));
    return message_send(PARENT_SOCKET, MESSAGE_WEB, start, strlen(start) + 1, &far_end, 1)
               ? take_fd(&near_end)
               : -1;
}

int web_begin(const struct web_request *request, struct web_response *response) {
    *response = WEB_RESPONSE_NONE;
    SCOPED(buffer_free) struct buffer texts = {.limit = WEB_MAX_HEAD};
    buffer_put_text(&texts, request->method);
    buffer_put_text(&texts, request->url);
    buffer_put_text(&texts, request->headers ? request->headers : "");
    if (texts.failed || request->body_size > WEB_MAX_BODY)
        return fail(response, EMSGSIZE, WEB_SIZE_ADVICE);
    SCOPED(drop_fd) int gate = reach_gate(request->url);
    if (gate < 0)
        return fail(response, errno, "cannot start a request; close the responses that you have");

    struct web_request_head sent = {request->flags, request->timeout_ms, (uint32_t)texts.length,
                                    (uint32_t)request->body_size};
    /* A gate that stops reading has left its reason. */
    bool is_sent = send_all(gate, (const char *)&sent, sizeof sent) &&
                   send_all(gate, texts.data, texts.length) &&
                   send_all(gate, request->body, request->body_size) && send_all(gate, "", 1);
    if (!is_sent && error_is_shortage(errno))
        return fail(response, errno, "cannot send the request; run fewer at once");
    response->body = take_fd(&gate);
    return 0;
}

int web_await(int socket, struct web_response *response) {
    struct web_response_head head;
    if (!receive_all(socket, &head, sizeof head) ||
        !buffer_reserve(&response->text, head.text_size) ||
        !receive_all(socket, response->text.data, head.text_size))
        return fail(response, EACCES, "Hutch refused it: the sandbox's network is closed");
    response->text.length = head.text_size;
    response->status = head.status;
    return (int)head.error;
}

int web_send(const struct web_request *request, struct web_response *response) {
    int error = web_begin(request, response);
    error = error ? error : web_await(response->body, response);
    if (error)
        drop_fd(&response->body);
    return error;
}

void web_response_free(struct web_response *response) {
    buffer_free(&response->text);
    drop_fd(&response->body);
}
