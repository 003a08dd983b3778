/* One JSON-RPC request or notification, and its reply. */
#pragma once

#include "mcp/revision.h"
#include "mcp/server.h"
#include "mcp/values.h"

#define META_KEY(name) "io.modelcontextprotocol/" name

enum error_code {
    NO_ERROR = 0,
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    METHOD_NOT_FOUND = -32601,
    INVALID_PARAMS = -32602,
    INTERNAL_ERROR = -32603,
    HEADER_MISMATCH = -32020,
    UNSUPPORTED_REVISION = -32022,
    SERVER_BUSY = 429, /* MCP keeps the range from -32768 to -32000 for itself. */
};

/* Whoever is at the other end: the process on stdio, or one session or stateless request of HTTP.
 */
struct client {
    uint64_t id;          /* Not zero. Request ids mean something only together with this. */
    enum revision agreed; /* Set by `initialize`. */
};

/* What a transport's headers say about the message. Those that were not sent are NULL. */
struct labels {
    const char *revision, *method, *name;
};

struct request {
    struct server *server;
    struct client *client;
    struct arena *arena;
    yyjson_mut_doc *out;
    const char *method;
    yyjson_val *id, *params; /* A notification has no id. */
    enum revision revision;
    yyjson_mut_val *reply; /* NULL while there is nothing to send. */
    enum error_code error;
    bool malformed; /* It failed before any method saw it. */
    struct pending_call call;
    hutch_tool_result *tool_result;
};

yyjson_val *request_meta(const struct request *request, const char *key);
/* The parameter if it is a string; otherwise the request fails. */
const char *request_text(struct request *request, const char *key);
/* Gives `arguments`, or NULL if they are left out. If they are no object, the request fails. */
bool request_arguments(struct request *request, yyjson_val **arguments);

/* Each of these sets the reply, and returns the result or the error to add more members to. */
yyjson_mut_val *request_succeed(struct request *request);
yyjson_mut_val *request_succeed_cacheably(struct request *request);
__attribute__((format(printf, 3, 4))) yyjson_mut_val *
request_fail(struct request *request, enum error_code code, const char *format, ...);
/* For a failure of the library. HUTCH_INVALID is the client's fault. */
void request_fail_with(struct request *request, const hutch_error *error);
yyjson_mut_val *request_server_info(const struct request *request);
