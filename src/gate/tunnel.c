#include "gate/tunnel.h"

#include <llhttp.h>
#include <poll.h>
#include <string.h>

#include "base/scope.h"
#include "gate/dial.h"
#include "gate/plain_http.h"

static int on_head(llhttp_t *parser) {
    return parser->status_code < HTTP_STATUS_OK ? 0 : HPE_PAUSED;
}

unsigned tunnel_open(int proxy, const char *place, const char *headers) {
    static const llhttp_settings_t callbacks = {.on_headers_complete = on_head};
    SCRATCH_ARENA(arena);
    const char *request =
        arena_format(&arena, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", place, place, headers);
    if (send(proxy, request, strlen(request), MSG_NOSIGNAL) != (ssize_t)strlen(request))
        return 0;
    llhttp_t parser;
    llhttp_init(&parser, HTTP_RESPONSE, &callbacks);
    llhttp_set_lenient_optional_cr_before_lf(&parser, true);
    struct pollfd events[] = {{proxy, POLLIN, 0}, {gate.closing, POLLIN, 0}};
    llhttp_errno_t error = HPE_OK;
    char data[4096];
    for (ssize_t total = 0, size; !error && total < MAX_HTTP_HEAD; total += size) {
        if (poll(events, COUNT(events), CONNECT_TIMEOUT_MS) <= 0 ||
            (size = recv(proxy, data, sizeof data, MSG_PEEK)) <= 0)
            return 0;
        error = llhttp_execute(&parser, data, (size_t)size);
        size = error == HPE_PAUSED ? llhttp_get_error_pos(&parser) - data : size;
        recv(proxy, data, (size_t)size, 0);
    }
    return error == HPE_PAUSED ? parser.status_code : 0;
}
