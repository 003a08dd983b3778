#include "download.h"

#include <ctype.h>
#include <hutch_guest.h>
#include <unistd.h>

#include "budget.h"
#include "files/call.h"

enum { MAX_BODY = MAX_BODY_MIB << 20, MAX_HEAD = 128 << 10, READ_SIZE = 64 << 10 };

static const char *line_at(const char *text) {
    return arena_slice(&call_arena, text, strcspn(text, "\n"));
}

static const char *media_type_of(const char *content_type) {
    size_t length = strcspn(content_type, ";, \t");
    char *type = call_allocate(length + 1);
    for (size_t i = 0; i < length; i++)
        type[i] = (char)tolower((unsigned char)content_type[i]);
    return type;
}

struct download download_begin(const char *url, size_t seconds) {
    static char head[MAX_HEAD];
    double deadline = budget_clock_seconds() + (double)seconds;
    hutch_http_request request = {
        .method = "GET",
        .url = url,
        .headers = "User-Agent: Hutch (web-fetch)\nAccept: text/html, */*;q=0.8\n",
        .flags = HUTCH_HTTP_FOLLOW | HUTCH_HTTP_DECODE,
        .timeout_ms = (uint32_t)seconds * 1000,
    };
    hutch_http_response response = {head, sizeof head};
    int error = hutch_http(&request, &response);
    if (error)
        reply_fail("Cannot fetch %.500s: %s", url, *head ? head : strerror(error));
    const char *type = strcasestr(head, "\ncontent-type:");
    type = type ? strchr(type, ':') + 1 : "";
    type = line_at(type + strspn(type, " \t"));
    return (struct download){
        .status = response.status,
        .url = line_at(head),
        .content_type = type,
        .media_type = media_type_of(type),
        .body = {.limit = MAX_BODY + READ_SIZE},
        .fd = response.body,
        .deadline = deadline,
    };
}

void download_read(struct download *download, size_t size) {
    struct buffer *body = &download->body;
    while (download->fd >= 0 && body->length < size) {
        if (!buffer_reserve(body, READ_SIZE))
            call_fail_for_memory();
        ssize_t got = read(download->fd, body->data + body->length, READ_SIZE);
        if (got > 0 && (body->length += (size_t)got) <= MAX_BODY)
            continue;
        if (got > 0) {
            body->length = MAX_BODY;
            download->end = BODY_TOO_LARGE;
        } else if (got < 0) {
            /* The gate's timer may round down. */
            bool is_late = budget_clock_seconds() > download->deadline - 0.05;
            download->end = is_late ? BODY_TOO_SLOW : BODY_BROKEN;
        }
        close(download->fd);
        download->fd = -1;
    }
}
