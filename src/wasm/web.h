/* A worker's HTTP client. The gate makes each exchange, so TLS and the rules stay out of the jail.
 */
#pragma once

#include "base/buffer.h"
#include "gate/protocol.h"

struct web_request {
    const char *method, *url;
    const char *headers; /* "Name: value" lines, each ended by "\n". */
    const void *body;
    size_t body_size;
    uint32_t flags;      /* enum web_flag */
    uint32_t timeout_ms; /* For the whole exchange, its body included; zero for none. */
};

struct web_response {
    uint32_t status;
    /* The final URL and then the header lines, each ended by "\n"; or the reason for a failure. */
    struct buffer text;
    int body; /* A stream socket. If the body is cut short, its last read fails with ECONNRESET. */
};

#define WEB_RESPONSE_NONE ((struct web_response){.text.limit = WEB_MAX_HEAD, .body = -1})

/* Waits for the response's head. Returns zero or an errno; EACCES means that the policy refuses it.
 * Any thread may call it. The caller frees `response` either way. */
int web_send(const struct web_request *request, struct web_response *response);
/* Its two halves. The first leaves a socket in `body`, which is readable once the second is due. */
int web_begin(const struct web_request *request, struct web_response *response);
int web_await(int socket, struct web_response *response);
void web_response_free(struct web_response *response);
