#include "gate/plain_http.h"

#include <llhttp.h>
#include <stdio.h>
#include <strings.h>

#include "base/scope.h"
#include "base/text.h"
#include "gate/ledger.h"
#include "gate/relay.h"

enum { MAX_PIPELINED = 1024, SWITCHING_PROTOCOLS = 101, SKIP_BODY = 1, STOP = -1 };

/* A request that has gone to the server, and whose response has not ended. */
struct exchange {
    struct exchange *next;
    enum llhttp_method method;
    uint64_t sent, received;
    unsigned status;
    char url[]; /* For the audit log. */
};

struct plain_http {
    struct passage *passage;
    const struct route *route;
    const struct server *server;
    llhttp_t requests, responses;
    struct buffer head; /* The request's target, then names and values, each with a NUL. */
    struct buffer *for_server;
    struct exchange *oldest, *newest;
    size_t exchange_count;
    bool in_request_body, in_response_body, wants_websocket, is_websocket, has_refused;
};

static void put(struct plain_http *http, const char *text) {
    buffer_put(http->for_server, text, strlen(text));
}

static int refuse(struct plain_http *http, const char *reason) {
    SCRATCH_ARENA(arena);
    struct target any_tcp = http->route->target;
    any_tcp.protocols = PROTOCOL_OTHER;
    ledger_deny(http->passage, "request", target_format(&arena, &http->route->target), reason,
                network_remedy(&arena, &any_tcp));
    http->has_refused = true;
    return STOP;
}

static void end_exchange(struct plain_http *http) {
    struct exchange *ended = http->oldest;
    audit_exchange(&gate.audit, http->passage->call, llhttp_method_name(ended->method), ended->url,
                   ended->status, ended->sent, ended->received);
    http->oldest = ended->next;
    http->newest = http->oldest ? http->newest : NULL;
    http->exchange_count--;
    free(ended);
}

static bool begin_exchange(struct plain_http *http, const char *url) {
    struct exchange *added = malloc(sizeof *added + strlen(url) + 1);
    if (!added)
        return false;
    *added = (struct exchange){.method = llhttp_get_method(&http->requests)};
    memcpy(added->url, url, strlen(url) + 1);
    *(http->newest ? &http->newest->next : &http->oldest) = added;
    http->newest = added;
    http->exchange_count++;
    return true;
}

/* Requests */

static int on_request_begin(llhttp_t *parser) {
    struct plain_http *http = parser->data;
    http->head.length = 0;
    if (http->wants_websocket)
        return refuse(http, "it sent more before the server had agreed to a WebSocket");
    return http->exchange_count < MAX_PIPELINED
               ? 0
               : refuse(http, "over 1,024 requests wait for their responses");
}

/* Trailers arrive here too, and are dropped. */
static int on_head_text(llhttp_t *parser, const char *text, size_t length) {
    struct plain_http *http = parser->data;
    buffer_put(&http->head, text, length);
    return http->head.failed ? refuse(http, "a request's head may be at most 128 KiB") : 0;
}

static int on_head_text_end(llhttp_t *parser) {
    return on_head_text(parser, "", 1);
}

static bool is_named(const char *name, const char *wanted) {
    return strcasecmp(name, wanted) == 0;
}

/* Returns how many headers have that name, and leaves the last one's value. */
static size_t find_header(struct reader headers, const char *wanted, const char **value) {
    size_t count = 0;
    while (headers.left && !headers.failed) {
        const char *name = reader_text(&headers), *text = reader_text(&headers);
        if (is_named(name, wanted)) {
            count++;
            *value = text;
        }
    }
    return count;
}

static const char *without_final_space(struct arena *arena, const char *text) {
    return arena_slice(arena, text, strcspn(text, " \t"));
}

/* Any other protocol, such as HTTP/2, would hide the requests that follow. */
static bool is_passed_on(const struct plain_http *http, const char *name) {
    return !is_named(name, "host") && strncasecmp(name, "proxy-", strlen("proxy-")) != 0 &&
           (http->wants_websocket || !is_named(name, "upgrade"));
}

static void put_head(struct plain_http *http, struct arena *arena, const char *authority,
                     const char *target, struct reader headers) {
    const struct target *dialled = &http->route->target;
    const char *proxy_headers = http->server->proxy_headers;
    llhttp_t *parser = &http->requests;
    put(http, llhttp_method_name(llhttp_get_method(parser)));
    put(http, " ");
    if (proxy_headers)
        put(http,
            target_pattern(arena, &(struct target){PROTOCOL_HTTP, dialled->host, dialled->port}));
    put(http, target);
    put(http, llhttp_get_http_minor(parser) ? " HTTP/1.1\r\nHost: " : " HTTP/1.0\r\nHost: ");
    put(http, authority);
    put(http, "\r\n");
    put(http, proxy_headers ? proxy_headers : "");
    while (headers.left && !headers.failed) {
        const char *name = reader_text(&headers), *value = reader_text(&headers);
        if (is_passed_on(http, name))
            put(http, arena_format(arena, "%s: %s\r\n", name, value));
    }
    put(http, "\r\n");
}

/* Returns what is wrong with the head, or NULL. A target in absolute form wins over the header. */
static const char *read_head(const struct plain_http *http, struct arena *arena,
                             struct reader headers, const char **authority, const char **target) {
    const llhttp_t *parser = &http->requests;
    const char *coding = NULL, *absolute = NULL;
    if (parser->http_major != 1)
        return "only HTTP/1 can be checked";
    /* TRACE would echo the proxy's password. */
    if (parser->method == HTTP_CONNECT ||
        (parser->method == HTTP_TRACE && http->server->proxy_headers))
        return "CONNECT and TRACE could reach past the server";
    size_t codings = find_header(headers, "transfer-encoding", &coding);
    if (codings && (codings > 1 || !is_named(coding, "chunked") || !parser->http_minor))
        return "of the transfer codings, only chunked can be checked";
    if (find_header(headers, "host", authority) > 1)
        return "it has two Host headers";
    if (strncasecmp(*target, "http://", strlen("http://")) == 0)
        absolute = *target + strlen("http://");
    if (absolute) {
        size_t length = strcspn(absolute, "/?");
        *authority = arena_slice(arena, absolute, length);
        *target =
            arena_format(arena, "%s%s", absolute[length] == '/' ? "" : "/", absolute + length);
    }
    *authority = *authority ? without_final_space(arena, *authority)
                            : host_format(arena, &http->route->target.host);
    bool is_whole_server = text_equal(*target, "*") && !http->server->proxy_headers;
    return (**target == '/' && !strchr(*target, '#')) || is_whole_server
               ? NULL
               : "its target is not a path";
}

static int on_request_head(llhttp_t *parser) {
    struct plain_http *http = parser->data;
    SCRATCH_ARENA(arena);
    struct reader headers = {http->head.data, http->head.length};
    const char *target = reader_text(&headers), *authority = NULL, *upgrade = "";
    struct url url = {.target = {PROTOCOL_HTTP, .port = http->route->target.port}};
    const char *problem = read_head(http, &arena, headers, &authority, &target);
    if (!problem && url_parse_authority(&arena, authority, &url.target.host))
        problem = "its Host header is not valid";
    if (problem)
        return refuse(http, problem);
    url.path = arena_slice(&arena, target, strcspn(target, "?"));
    http->has_refused =
        !route_admits(http->passage, http->route, PROTOCOL_HTTP, &url.target.host, url.path);
    ledger_mark_judged(http->passage);
    if (http->has_refused)
        return STOP;
    http->wants_websocket = parser->upgrade && find_header(headers, "upgrade", &upgrade) == 1 &&
                            is_named(upgrade, "websocket");
    parser->upgrade = false;
    http->in_request_body = true;
    put_head(http, &arena, authority, target, headers);
    bool begun = begin_exchange(http, gate.audit.fd < 0 ? "" : url_format(&arena, &url));
    http->for_server->failed |= !begun || arena.failed;
    if (http->for_server->failed)
        http->for_server->length = 0;
    return http->for_server->failed ? STOP : 0;
}

static int on_request_body(llhttp_t *parser, const char *data, size_t size) {
    struct plain_http *http = parser->data;
    bool is_chunk = parser->flags & F_CHUNKED && size;
    char size_line[32];
    snprintf(size_line, sizeof size_line, "%zx\r\n", size);
    put(http, is_chunk ? size_line : "");
    buffer_put(http->for_server, data, size);
    put(http, is_chunk ? "\r\n" : "");
    if (http->newest)
        http->newest->sent += size;
    return 0;
}

static int on_request_end(llhttp_t *parser) {
    struct plain_http *http = parser->data;
    http->in_request_body = false;
    put(http, parser->flags & F_CHUNKED ? "0\r\n\r\n" : "");
    return 0;
}

bool plain_http_check_requests(struct plain_http *http, const char *data, size_t size,
                               struct buffer *for_server) {
    http->for_server = for_server;
    if (http->is_websocket) {
        buffer_put(for_server, data, size);
        return true;
    }
    if (llhttp_execute(&http->requests, data, size) == HPE_OK)
        return true;
    SCRATCH_ARENA(arena);
    if (!http->has_refused)
        refuse(http, arena_format(&arena, "it is not valid HTTP/1 (%s)",
                                  llhttp_get_error_reason(&http->requests)));
    return false;
}

/* Responses, which pass unchanged. */

static int on_response_head(llhttp_t *parser) {
    struct plain_http *http = parser->data;
    if (!http->oldest)
        return 0;
    http->oldest->status = parser->status_code;
    http->in_response_body = true;
    return http->oldest->method == HTTP_HEAD ? SKIP_BODY : 0;
}

static int on_response_body(llhttp_t *parser, __attribute__((unused)) const char *data,
                            size_t size) {
    struct plain_http *http = parser->data;
    if (http->oldest)
        http->oldest->received += size;
    return 0;
}

static int on_response_end(llhttp_t *parser) {
    struct plain_http *http = parser->data;
    bool switches = parser->status_code == SWITCHING_PROTOCOLS;
    http->in_response_body = false;
    if (!http->oldest || (parser->status_code < 200 && !switches))
        return 0;
    end_exchange(http);
    if (!http->oldest) {
        http->is_websocket = switches && http->wants_websocket;
        http->wants_websocket = false;
    }
    return switches ? STOP : 0;
}

/* What the server sends is the guest's own affair, even if it cannot be followed here. */
bool plain_http_follow_responses(struct plain_http *http, const char *data, size_t size) {
    if (http->is_websocket || llhttp_get_errno(&http->responses) ||
        llhttp_execute(&http->responses, data, size) == HPE_OK)
        return true;
    http->in_response_body = false;
    return http->is_websocket || http->responses.status_code != SWITCHING_PROTOCOLS;
}

/* A body's last byte is left to the parser, which then ends the message. */
uint64_t plain_http_unchecked_size(const struct plain_http *http, bool of_requests) {
    const llhttp_t *parser = of_requests ? &http->requests : &http->responses;
    if (http->is_websocket)
        return UINT64_MAX;
    bool in_body = of_requests ? http->in_request_body : http->in_response_body;
    return in_body && !(parser->flags & F_TRANSFER_ENCODING) && parser->content_length
               ? parser->content_length - 1
               : 0;
}

void plain_http_skip(struct plain_http *http, bool of_requests, size_t size) {
    if (http->is_websocket)
        return;
    (of_requests ? &http->requests : &http->responses)->content_length -= size;
    if (http->oldest)
        *(of_requests ? &http->newest->sent : &http->oldest->received) += size;
}

bool plain_http_has_refused(const struct plain_http *http) {
    return http->has_refused;
}

void plain_http_explain(const struct plain_http *http, int guest) {
    /* It would be taken for the answer to an earlier request. */
    if (http->oldest)
        return;
    SCRATCH_ARENA(arena);
    const char *problem = text_printable(&arena, http->passage->problem);
    const char *response =
        arena_format(&arena,
                     "HTTP/1.1 403 Refused by Hutch\r\nContent-Type: text/plain\r\n"
                     "Connection: close\r\nContent-Length: %zu\r\n\r\n%s\n",
                     strlen(problem) + 1, problem);
    relay_say_farewell(guest, response, strlen(response));
}

bool plain_http_could_begin(const char *data, size_t size) {
    static const llhttp_settings_t no_callbacks = {0};
    llhttp_t parser;
    llhttp_init(&parser, HTTP_REQUEST, &no_callbacks);
    const char *line_end = memchr(data, '\n', size);
    return llhttp_execute(&parser, data, line_end ? (size_t)(line_end - data) + 1 : size) ==
               HPE_OK &&
           (!line_end || parser.http_major == 1);
}

struct plain_http *plain_http_new(struct passage *passage, const struct route *route,
                                  const struct server *server) {
    static const llhttp_settings_t for_requests = {
        .on_message_begin = on_request_begin,
        .on_url = on_head_text,
        .on_url_complete = on_head_text_end,
        .on_header_field = on_head_text,
        .on_header_field_complete = on_head_text_end,
        .on_header_value = on_head_text,
        .on_header_value_complete = on_head_text_end,
        .on_headers_complete = on_request_head,
        .on_body = on_request_body,
        .on_message_complete = on_request_end,
    };
    static const llhttp_settings_t for_responses = {
        .on_headers_complete = on_response_head,
        .on_body = on_response_body,
        .on_message_complete = on_response_end,
    };
    struct plain_http *http = malloc(sizeof *http);
    if (!http)
        return NULL;
    *http = (struct plain_http){passage, route, server, .head.limit = MAX_HTTP_HEAD};
    llhttp_init(&http->requests, HTTP_REQUEST, &for_requests);
    llhttp_init(&http->responses, HTTP_RESPONSE, &for_responses);
    llhttp_set_lenient_headers(&http->responses, true);
    llhttp_set_lenient_keep_alive(&http->responses, true);
    llhttp_set_lenient_optional_cr_before_lf(&http->responses, true);
    http->requests.data = http->responses.data = http;
    return http;
}

void plain_http_free(struct plain_http *http) {
    if (!http)
        return;
    while (http->oldest)
        end_exchange(http);
    buffer_free(&http->head);
    free(http);
}
