/* What the two directions of plain_http.h share. */
#pragma once

#include <llhttp.h>

#include "gate/frames.h"
#include "gate/plain_http.h"
#include "gate/vault.h"

enum { HTTP_STOP = -1 };

/* A request that has gone to the server, and whose response has not ended. */
struct exchange {
    struct exchange *next;
    enum llhttp_method method;
    uint64_t sent, received;
    unsigned status;
    char url[]; /* For the audit log. */
};

/* One direction's parser, and where it writes. */
struct http_side {
    llhttp_t parser;
    struct buffer head; /* The target or the reason, then names and values, each with a NUL. */
    struct buffer *out;
    bool in_body;
};

struct plain_http {
    struct passage *passage;
    const struct server *server;
    struct recipient recipient;
    struct http_side requests, responses;
    struct exchange *oldest, *newest;
    size_t exchange_count;
    bool in_target; /* Of a request. */
    bool wants_websocket, is_websocket, has_refused;
    bool masks; /* The host has a secret. */
    struct masker body;
    struct frames frames;
};

/* http_requests.c and http_responses.c */
extern const llhttp_settings_t http_request_callbacks, http_response_callbacks,
    http_masking_callbacks;

/* plain_http.c */
bool http_begin_exchange(struct plain_http *http, const char *url);
void http_end_exchange(struct plain_http *http);
/* Returns how many headers have that name, and leaves the last one's value. */
size_t http_find_header(struct reader headers, const char *wanted, const char **value);
size_t http_count_ascii(const char *data, size_t size);
void http_put(struct http_side *side, const char *text);
/* A piece of a body, in the framing that its head promised. */
void http_put_body(struct http_side *side, const char *data, size_t size, bool is_last);
