/* MCP's Streamable HTTP transport. Each connection has a thread. */
#pragma once

#include "http/sessions.h"

struct endpoint {
    struct server server;
    struct sessions sessions;
    const char *token; /* NULL if none is needed. */
    struct MHD_Daemon *daemon;
};

/* Takes `listener` over. The server must be open. */
hutch_status endpoint_start(struct endpoint *endpoint, int listener, hutch_error *err);
/* Waits for every connection, so close the server first. */
void endpoint_stop(struct endpoint *endpoint);
