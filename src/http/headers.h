/* What a request's headers say, and whether they let it in. */
#pragma once

#include <microhttpd.h>

#include "mcp/request.h"

#define ENDPOINT_PATH "/mcp"
#define SESSION_HEADER "Mcp-Session-Id"
#define EVENT_STREAM_TYPE "text/event-stream"

struct refusal {
    unsigned status; /* Zero if the request may go on. */
    const char *reason;
    const char *header, *value; /* What HTTP wants sent with this status, if anything. */
};

/* NULL if it was not sent. */
const char *headers_get(struct MHD_Connection *connection, const char *name);
/* `token` is NULL if none is needed. */
struct refusal headers_check(struct MHD_Connection *connection, const char *path,
                             const char *method, const char *token);
struct labels headers_labels(struct MHD_Connection *connection, struct arena *arena);
bool headers_accept_events(struct MHD_Connection *connection);
