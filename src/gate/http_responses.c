/* Follows responses, to know where each ends. They pass unchanged, but for a host that has a
 * secret: those are written out anew and masked. */
#include <errno.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "gate/http_parts.h"
#include "gate/ledger.h"

enum { SWITCHING_PROTOCOLS = 101, SKIP_BODY = 1 };

static int on_head(llhttp_t *parser) {
    struct plain_http *http = parser->data;
    if (!http->oldest)
        return 0;
    http->oldest->status = parser->status_code;
    http->responses.in_body = true;
    return http->oldest->method == HTTP_HEAD ? SKIP_BODY : 0;
}

static int on_body(llhttp_t *parser, __attribute__((unused)) const char *data, size_t size) {
    struct plain_http *http = parser->data;
    if (http->oldest)
        http->oldest->received += size;
    return 0;
}

static int on_end(llhttp_t *parser) {
    struct plain_http *http = parser->data;
    bool switches = parser->status_code == SWITCHING_PROTOCOLS;
    http->responses.in_body = false;
    if (!http->oldest || (parser->status_code < 200 && !switches))
        return 0;
    http_end_exchange(http);
    if (!http->oldest) {
        http->is_websocket = switches && http->wants_websocket;
        http->wants_websocket = false;
    }
    return switches ? HPE_PAUSED : 0;
}

const llhttp_settings_t http_response_callbacks = {
    .on_headers_complete = on_head,
    .on_body = on_body,
    .on_message_complete = on_end,
};

static int on_masked_begin(llhttp_t *parser) {
    struct plain_http *http = parser->data;
    http->responses.head.length = 0;
    return 0;
}

/* Trailers arrive here too, and are dropped. */
static int on_head_text(llhttp_t *parser, const char *text, size_t length) {
    struct buffer *head = &((struct plain_http *)parser->data)->responses.head;
    buffer_put(head, text, length);
    return head->failed || memchr(text, '\0', length) ? HTTP_STOP : 0;
}

static int on_head_text_end(llhttp_t *parser) {
    buffer_put(&((struct plain_http *)parser->data)->responses.head, "", 1);
    return 0;
}

bool http_has_body(const char *method, unsigned status) {
    return !text_equal(method, "HEAD") && status >= 200 && status != HTTP_STATUS_NO_CONTENT &&
           status != HTTP_STATUS_NOT_MODIFIED;
}

static bool has_body(const struct plain_http *http) {
    return http_has_body(http->oldest ? llhttp_method_name(http->oldest->method) : "",
                         http->responses.parser.status_code);
}

bool http_names_other(const char *coding, const char *plain) {
    coding += strncasecmp(coding, plain, strlen(plain)) ? 0 : strlen(plain);
    return coding[strspn(coding, " \t")];
}

static bool is_coded(struct reader headers, const char *name, const char *plain) {
    const char *coding = plain;
    return http_find_header(headers, name, &coding) > 1 || http_names_other(coding, plain);
}

static int on_masked_head(llhttp_t *parser) {
    struct plain_http *http = parser->data;
    struct http_side *side = &http->responses;
    SCRATCH_ARENA(arena);
    mask_text(side->head.data, side->head.length);
    struct reader headers = {side->head.data, side->head.length};
    const char *reason = reader_text(&headers);
    if (has_body(http) && (is_coded(headers, "content-encoding", "identity") ||
                           is_coded(headers, "transfer-encoding", "chunked")))
        return ledger_fail(http->passage, HTTP_STOP, MASK_COMPRESSED);
    http_put(side, arena_format(&arena, "HTTP/1.%d %03d %s\r\n", parser->http_minor,
                                parser->status_code, reason));
    while (headers.left && !headers.failed) {
        const char *name = reader_text(&headers), *value = reader_text(&headers);
        http_put(side, arena_format(&arena, "%s: %s\r\n", name, value));
    }
    http_put(side, "\r\n");
    return arena.failed ? HTTP_STOP : on_head(parser);
}

static bool put_masked(struct plain_http *http, const char *data, size_t size, bool is_last) {
    struct reader masked = masker_take(&http->body, data, size, is_last);
    http_put_body(&http->responses, masked.at, masked.left, is_last);
    return !masked.failed;
}

static int on_masked_body(llhttp_t *parser, const char *data, size_t size) {
    return put_masked(parser->data, data, size, false) ? on_body(parser, data, size) : HTTP_STOP;
}

static int on_masked_end(llhttp_t *parser) {
    return !has_body(parser->data) || put_masked(parser->data, NULL, 0, true) ? on_end(parser)
                                                                              : HTTP_STOP;
}

const llhttp_settings_t http_masking_callbacks = {
    .on_message_begin = on_masked_begin,
    .on_status = on_head_text,
    .on_status_complete = on_head_text_end,
    .on_header_field = on_head_text,
    .on_header_field_complete = on_head_text_end,
    .on_header_value = on_head_text,
    .on_header_value_complete = on_head_text_end,
    .on_headers_complete = on_masked_head,
    .on_body = on_masked_body,
    .on_message_complete = on_masked_end,
};

static bool mask_responses(struct plain_http *http, const char *data, size_t size) {
    llhttp_t *parser = &http->responses.parser;
    if (!http->is_websocket) {
        llhttp_errno_t error = size ? llhttp_execute(parser, data, size) : llhttp_finish(parser);
        if (size && error && !*http->passage->problem && !http->is_websocket)
            ledger_fail(http->passage, EPROTO,
                        "a response is not valid HTTP/1 or has a head of over 128 KiB, so a secret "
                        "in it could not be masked");
        if (!http->is_websocket)
            return error == HPE_OK;
        size -= (size_t)(llhttp_get_error_pos(parser) - data);
        data = llhttp_get_error_pos(parser);
    }
    return frames_mask(&http->frames, data, size, http->responses.out);
}

bool plain_http_check_responses(struct plain_http *http, const char *data, size_t size,
                                struct buffer *for_guest) {
    llhttp_t *parser = &http->responses.parser;
    http->responses.out = for_guest;
    if (http->masks)
        return mask_responses(http, data, size);
    /* What the server sends is the guest's own affair, even if it cannot be followed here. */
    if (size && !llhttp_get_errno(parser) && llhttp_execute(parser, data, size) != HPE_OK) {
        http->responses.in_body = false;
        if (!http->is_websocket && parser->status_code == SWITCHING_PROTOCOLS)
            return false;
    }
    buffer_put(for_guest, data, size);
    return true;
}
