/* Judges each request, and writes it out anew with its secrets filled in. */
#include <errno.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "gate/http_parts.h"
#include "gate/ledger.h"
#include "gate/rules.h"

#define NO_MEMORY "the network gate is out of memory"

enum { MAX_PIPELINED = 1024 };

static int refuse(struct plain_http *http, const char *reason) {
    SCRATCH_ARENA(arena);
    const struct target *dialled = &http->recipient.route->target;
    struct target any_tcp = {PROTOCOL_OTHER, dialled->host, dialled->port};
    bool is_curable = !(dialled->protocols & PROTOCOL_OTHER) && !rules_inspect(dialled);
    ledger_deny(http->passage, "request", target_format(&arena, dialled), reason,
                is_curable ? network_remedy(&arena, &any_tcp) : "");
    http->has_refused = true;
    return HTTP_STOP;
}

static int on_request_begin(llhttp_t *parser) {
    struct plain_http *http = parser->data;
    http->requests.head.length = 0;
    http->in_target = true;
    if (http->wants_websocket)
        return refuse(http, "it sent more before the server had agreed to a WebSocket");
    return http->exchange_count < MAX_PIPELINED
               ? 0
               : refuse(http, "over 1,024 requests wait for their responses");
}

/* Trailers arrive here too, and are dropped. */
static int on_head_text(llhttp_t *parser, const char *text, size_t length) {
    struct plain_http *http = parser->data;
    buffer_put(&http->requests.head, text, length);
    if (!http->requests.head.failed)
        return 0;
    return refuse(http, errno == ENOMEM ? NO_MEMORY : "a request's head may be at most 128 KiB");
}

static int on_head_text_end(llhttp_t *parser) {
    return on_head_text(parser, "", 1);
}

static int on_target_end(llhttp_t *parser) {
    ((struct plain_http *)parser->data)->in_target = false;
    return on_head_text_end(parser);
}

static bool is_named(const char *name, const char *wanted) {
    return strcasecmp(name, wanted) == 0;
}

static const char *without_final_space(struct arena *arena, const char *text) {
    return arena_slice(arena, text, strcspn(text, " \t"));
}

/* Any other protocol, such as HTTP/2, would hide the requests that follow. */
static bool is_passed_on(const struct plain_http *http, const char *name) {
    return !is_named(name, "host") && strncasecmp(name, "proxy-", strlen("proxy-")) != 0 &&
           !(http->masks &&
             (is_named(name, "accept-encoding") || is_named(name, "sec-websocket-extensions"))) &&
           (http->wants_websocket || !is_named(name, "upgrade"));
}

static void put_head(struct plain_http *http, struct arena *arena, const char *authority,
                     const char *target, struct reader headers) {
    const struct target *dialled = &http->recipient.route->target;
    const char *proxy_headers = http->server->proxy_headers;
    llhttp_t *parser = &http->requests.parser;
    http_put(&http->requests, llhttp_method_name(llhttp_get_method(parser)));
    http_put(&http->requests, " ");
    if (proxy_headers)
        http_put(
            &http->requests,
            target_pattern(arena, &(struct target){PROTOCOL_HTTP, dialled->host, dialled->port}));
    http_put(&http->requests, target);
    http_put(&http->requests,
             llhttp_get_http_minor(parser) ? " HTTP/1.1\r\nHost: " : " HTTP/1.0\r\nHost: ");
    http_put(&http->requests, authority);
    http_put(&http->requests, "\r\n");
    http_put(&http->requests, proxy_headers ? proxy_headers : "");
    http_put(&http->requests, http->masks ? MASK_ACCEPT_ENCODING "\r\n" : "");
    while (headers.left && !headers.failed) {
        const char *name = reader_text(&headers), *value = reader_text(&headers);
        if (is_passed_on(http, name))
            http_put(&http->requests,
                     arena_format(arena, "%s: %s\r\n", name,
                                  vault_fill_in(http->passage, arena, &http->recipient, value)));
    }
    http_put(&http->requests, "\r\n");
}

/* Returns what is wrong with the head, or NULL. A target in absolute form wins over the header. */
static const char *read_head(const struct plain_http *http, struct arena *arena,
                             struct reader headers, const char **authority, const char **target) {
    const llhttp_t *parser = &http->requests.parser;
    const char *coding = NULL, *absolute = NULL;
    if (parser->http_major != 1)
        return "only HTTP/1 can be checked";
    /* TRACE would echo the proxy's password, or a secret. */
    if (parser->method == HTTP_CONNECT ||
        (parser->method == HTTP_TRACE && (http->server->proxy_headers || http->masks)))
        return "CONNECT and TRACE could reach past the server";
    size_t codings = http_find_header(headers, "transfer-encoding", &coding);
    if (codings && (codings > 1 || !is_named(coding, "chunked") || !parser->http_minor))
        return "of the transfer codings, only chunked can be checked";
    if (http_find_header(headers, "host", authority) > 1)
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
                            : host_format(arena, &http->recipient.route->target.host);
    bool is_whole_server = text_equal(*target, "*") && !http->server->proxy_headers;
    return (**target == '/' && !strchr(*target, '#')) || is_whole_server
               ? NULL
               : "its target is not a path";
}

static int on_request_head(llhttp_t *parser) {
    struct plain_http *http = parser->data;
    SCRATCH_ARENA(arena);
    struct reader headers = {http->requests.head.data, http->requests.head.length};
    const char *target = reader_text(&headers), *authority = NULL, *upgrade = "";
    struct url url = {
        .target = {http->recipient.protocol, .port = http->recipient.route->target.port}};
    const char *problem = read_head(http, &arena, headers, &authority, &target);
    if (!problem && url_parse_authority(&arena, authority, &url.target.host))
        problem = "its Host header is not valid";
    if (problem)
        return refuse(http, arena.failed ? NO_MEMORY : problem);
    url.path = arena_slice(&arena, target, strcspn(target, "?"));
    http->has_refused = !route_admits(http->passage, http->recipient.route, url.target.protocols,
                                      &url.target.host, url.path);
    ledger_mark_judged(http->passage);
    if (http->has_refused)
        return HTTP_STOP;
    http->wants_websocket = parser->upgrade &&
                            http_find_header(headers, "upgrade", &upgrade) == 1 &&
                            is_named(upgrade, "websocket");
    parser->upgrade = false;
    http->requests.in_body = true;
    http->recipient.asked = &url.target.host;
    put_head(http, &arena, authority, target, headers);
    http->recipient.asked = NULL;
    bool begun = http_begin_exchange(http, gate.audit.fd < 0 ? "" : url_format(&arena, &url));
    http->requests.out->failed |= !begun || arena.failed;
    if (http->requests.out->failed)
        http->requests.out->length = 0;
    return http->requests.out->failed ? HTTP_STOP : 0;
}

static int on_request_body(llhttp_t *parser, const char *data, size_t size) {
    struct plain_http *http = parser->data;
    http_put_body(&http->requests, data, size, false);
    if (http->newest)
        http->newest->sent += size;
    return 0;
}

static int on_request_end(llhttp_t *parser) {
    struct plain_http *http = parser->data;
    http->requests.in_body = false;
    http_put_body(&http->requests, NULL, 0, true);
    return 0;
}

const llhttp_settings_t http_request_callbacks = {
    .on_message_begin = on_request_begin,
    .on_url = on_head_text,
    .on_url_complete = on_target_end,
    .on_header_field = on_head_text,
    .on_header_field_complete = on_head_text_end,
    .on_header_value = on_head_text,
    .on_header_value_complete = on_head_text_end,
    .on_headers_complete = on_request_head,
    .on_body = on_request_body,
    .on_message_complete = on_request_end,
};

/* curl leaves a query's UTF-8 as it is, which servers take and the parser does not. */
static llhttp_errno_t parse_requests(struct plain_http *http, const char *data, size_t size) {
    llhttp_t *parser = &http->requests.parser;
    llhttp_errno_t error = HPE_OK;
    for (size_t taken; size && !error; data += taken, size -= taken) {
        taken = http->requests.in_body ? size : http_count_ascii(data, size);
        if (!taken && http->in_target) {
            char escape[sizeof "%FF"];
            snprintf(escape, sizeof escape, "%%%02X", (unsigned char)*data);
            error = llhttp_execute(parser, escape, strlen(escape));
            taken = 1;
        } else {
            taken += !taken;
            error = llhttp_execute(parser, data, taken);
        }
    }
    return error;
}

bool plain_http_check_requests(struct plain_http *http, const char *data, size_t size,
                               struct buffer *for_server) {
    http->requests.out = for_server;
    if (http->is_websocket) {
        buffer_put(for_server, data, size);
        return true;
    }
    /* curl may send a request after its last. It goes unanswered, as by a server, and curl sends it
     * again on a new connection. */
    llhttp_errno_t error = parse_requests(http, data, size);
    if (error == HPE_OK || error == HPE_CLOSED_CONNECTION)
        return true;
    SCRATCH_ARENA(arena);
    if (!http->has_refused)
        refuse(http, arena_format(&arena, "it is not valid HTTP/1 (%s)",
                                  llhttp_get_error_reason(&http->requests.parser)));
    return false;
}
