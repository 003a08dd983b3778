#include "gate/plain_http.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "gate/http_parts.h"
#include "gate/rules.h"

void http_end_exchange(struct plain_http *http) {
    struct exchange *ended = http->oldest;
    audit_exchange(&gate.audit, http->passage->call, llhttp_method_name(ended->method), ended->url,
                   ended->status, ended->sent, ended->received);
    http->oldest = ended->next;
    http->newest = http->oldest ? http->newest : NULL;
    http->exchange_count--;
    free(ended);
}

bool http_begin_exchange(struct plain_http *http, const char *url) {
    struct exchange *added = malloc(sizeof *added + strlen(url) + 1);
    if (!added)
        return false;
    *added = (struct exchange){.method = llhttp_get_method(&http->requests.parser)};
    memcpy(added->url, url, strlen(url) + 1);
    *(http->newest ? &http->newest->next : &http->oldest) = added;
    http->newest = added;
    http->exchange_count++;
    return true;
}

size_t http_find_header(struct reader headers, const char *wanted, const char **value) {
    size_t count = 0;
    while (headers.left && !headers.failed) {
        const char *name = reader_text(&headers), *text = reader_text(&headers);
        if (strcasecmp(name, wanted) == 0) {
            count++;
            *value = text;
        }
    }
    return count;
}

size_t http_count_ascii(const char *data, size_t size) {
    size_t count = 0;
    while (count < size && isascii(data[count]))
        count++;
    return count;
}

void http_put(struct http_side *side, const char *text) {
    buffer_put(side->out, text, strlen(text));
}

void http_put_body(struct http_side *side, const char *data, size_t size, bool is_last) {
    bool is_chunked = side->parser.flags & F_CHUNKED;
    char size_line[32];
    snprintf(size_line, sizeof size_line, "%zx\r\n", size);
    http_put(side, is_chunked && size ? size_line : "");
    buffer_put(side->out, data, size);
    http_put(side, is_chunked && size ? "\r\n" : "");
    http_put(side, is_chunked && is_last ? "0\r\n\r\n" : "");
}

/* A body's last byte is left to the parser, which then ends the message. */
uint64_t plain_http_unchecked_size(const struct plain_http *http, bool of_requests) {
    const struct http_side *side = of_requests ? &http->requests : &http->responses;
    if (http->masks && !of_requests)
        return 0;
    if (http->is_websocket)
        return UINT64_MAX;
    return side->in_body && !(side->parser.flags & F_TRANSFER_ENCODING) &&
                   side->parser.content_length
               ? side->parser.content_length - 1
               : 0;
}

void plain_http_skip(struct plain_http *http, bool of_requests, size_t size) {
    if (http->is_websocket)
        return;
    (of_requests ? &http->requests : &http->responses)->parser.content_length -= size;
    if (http->oldest)
        *(of_requests ? &http->newest->sent : &http->oldest->received) += size;
}

bool plain_http_has_refused(const struct plain_http *http) {
    return http->has_refused;
}

void plain_http_explain(const struct plain_http *http, const struct link *guest) {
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
    link_say_farewell(guest, response, strlen(response));
}

bool plain_http_could_begin(const char *data, size_t size) {
    static const llhttp_settings_t no_callbacks = {0};
    llhttp_t parser;
    llhttp_init(&parser, HTTP_REQUEST, &no_callbacks);
    /* A target's other bytes are escaped before they are parsed. */
    size_t ascii = http_count_ascii(data, size);
    size = memchr(data, ' ', ascii) ? ascii : size;
    const char *line_end = memchr(data, '\n', size);
    return llhttp_execute(&parser, data, line_end ? (size_t)(line_end - data) + 1 : size) ==
               HPE_OK &&
           (!line_end || parser.http_major == 1);
}

struct plain_http *plain_http_new(struct passage *passage, const struct server *server,
                                  struct recipient recipient) {
    struct plain_http *http = malloc(sizeof *http);
    if (!http)
        return NULL;
    struct http_side side = {.head.limit = MAX_HTTP_HEAD};
    *http = (struct plain_http){passage, server, recipient, side, side};
    struct target certified = {recipient.protocol, *recipient.certified,
                               recipient.route->target.port};
    http->masks =
        rules_have_secret_for(&recipient.route->target) || rules_have_secret_for(&certified);
    llhttp_t *responses = &http->responses.parser;
    llhttp_init(&http->requests.parser, HTTP_REQUEST, &http_request_callbacks);
    llhttp_init(responses, HTTP_RESPONSE,
                http->masks ? &http_masking_callbacks : &http_response_callbacks);
    llhttp_set_lenient_headers(responses, true);
    llhttp_set_lenient_keep_alive(responses, true);
    llhttp_set_lenient_optional_cr_before_lf(responses, true);
    http->requests.parser.data = responses->data = http;
    return http;
}

void plain_http_free(struct plain_http *http) {
    if (!http)
        return;
    while (http->oldest)
        http_end_exchange(http);
    buffer_free(&http->requests.head);
    buffer_free(&http->responses.head);
    masker_free(&http->body);
    frames_free(&http->frames);
    free(http);
}
