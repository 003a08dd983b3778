#include "gate/web_request.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "gate/libcurl.h"

#define TOKEN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$%&'*+-.^_`|~"

enum { MAX_BODIES_AT_ONCE = 4 * WEB_MAX_BODY, PATIENCE_SECONDS = 30 };

static atomic_size_t bodies_size;

/* The URL names the site, and the gate frames the message. */
static const char *const own_headers[] = {
    "connection", "content-length",      "expect",           "host",
    "keep-alive", "proxy-authorization", "proxy-connection", "te",
    "trailer",    "transfer-encoding",   "upgrade",          NULL};
static const char *const credential_headers[] = {"authorization", "cookie", NULL};
static const char *const body_headers[] = {"content-encoding", "content-language",
                                           "content-location", "content-type", NULL};

static int reject(struct passage *passage, int error, const char *what, const char *problem) {
    snprintf(passage->problem, sizeof passage->problem, "%s%s", what, problem);
    return error;
}

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcasecmp(name, *names) != 0)
        names++;
    return *names;
}

static bool is_token(const char *text) {
    return *text && !text[strspn(text, TOKEN)];
}

static void drop_headers(struct web_request *request, const char *const *names) {
    size_t kept = 0;
    FOR_EACH (header, request->headers)
        if (!is_among(header->name, names))
            request->headers.at[kept++] = *header;
    request->headers.count = kept;
}

static bool read_headers(struct arena *arena, char *lines, struct web_request *request) {
    for (char *line; (line = strsep(&lines, "\n"));) {
        if (!*line)
            continue;
        const char *name = strsep(&line, ":");
        if (!line || !is_token(name) || strchr(line, '\r'))
            return false;
        LIST_ADD(arena, &request->headers, (struct web_header){name, line + strspn(line, " \t")});
    }
    drop_headers(request, own_headers);
    return true;
}

static const char *read_url(struct arena *arena, const char *text, struct url *out) {
    if (strncasecmp(text, "http://", strlen("http://")) != 0 &&
        strncasecmp(text, "https://", strlen("https://")) != 0)
        return "it must start with http:// or https://";
    return url_parse(arena, text, out);
}

static bool receive(int worker, void *into, size_t size) {
    return !size || recv(worker, into, size, MSG_WAITALL) == (ssize_t)size;
}

int web_request_read(struct passage *passage, struct arena *arena, int worker,
                     struct web_request *out) {
    struct web_request_head head;
    setsockopt(worker, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = PATIENCE_SECONDS},
               sizeof(struct timeval));
    if (!receive(worker, &head, sizeof head))
        return reject(passage, EPROTO, "the request is cut short", "");
    if (head.texts_size > WEB_MAX_HEAD || head.body_size > WEB_MAX_BODY)
        return reject(passage, EMSGSIZE, WEB_SIZE_ADVICE, "");
    out->reserved = out->body_size = head.body_size;
    if (atomic_fetch_add(&bodies_size, out->reserved) + out->reserved > MAX_BODIES_AT_ONCE)
        return reject(passage, ENOBUFS,
                      "requests under way may hold at most 256 MiB; send fewer at once", "");
    char *data = arena_take(arena, (size_t)head.texts_size + head.body_size + 1);
    if (!data || !receive(worker, data, (size_t)head.texts_size + head.body_size))
        return reject(passage, EPROTO, "the request is cut short", "");

    struct reader texts = {data, head.texts_size};
    out->flags = head.flags;
    out->deadline = head.timeout_ms ? clock_now() + head.timeout_ms * MILLISECOND : NEVER;
    out->method = reader_text(&texts);
    const char *problem = read_url(arena, reader_text(&texts), &out->url);
    if (problem)
        return reject(passage, EINVAL, "the URL is not valid: ", problem);
    if (!is_token(out->method) || is_among(out->method, (const char *[]){"CONNECT", "TRACE", NULL}))
        return reject(passage, EINVAL, "the method must be one word, other than CONNECT and TRACE",
                      "");
    char *lines = (char *)reader_text(&texts);
    if (texts.failed || !read_headers(arena, lines, out))
        return reject(passage, EINVAL, "each header must be one line, as in 'Name: value'", "");
    if (head.body_size || is_among(out->method, (const char *[]){"POST", "PUT", "PATCH", NULL}))
        out->body = data + head.texts_size;
    return 0;
}

const char *web_request_url(struct arena *arena, const struct web_request *request) {
    return arena_format(arena, "%s%s", url_format(arena, &request->url), request->url.query);
}

static const char *resolve_location(struct arena *arena, const char *base, const char *location) {
    unsigned flags = CURLU_NON_SUPPORT_SCHEME | CURLU_ALLOW_SPACE;
    CURLU *url = curl.url();
    char *text = NULL;
    if (url && !curl.url_set(url, CURLUPART_URL, base, 0) &&
        !curl.url_set(url, CURLUPART_URL, location, flags))
        curl.url_get(url, CURLUPART_URL, &text, 0);
    const char *copy = arena_text(arena, text ? text : location);
    curl.free(text);
    curl.url_cleanup(url);
    return copy;
}

int web_request_redirect(struct passage *passage, struct arena *arena, struct web_request *request,
                         unsigned status, const char *location) {
    struct url next;
    const char *problem =
        read_url(arena, resolve_location(arena, web_request_url(arena, request), location), &next);
    if (problem)
        return reject(passage, EPROTO,
                      "the server redirects to a URL that is not valid: ", problem);
    if (!target_equal(&next.target, &request->url.target))
        drop_headers(request, credential_headers);
    else if (!next.user)
        next.user = request->url.user;
    request->url = next;
    if (status == 303 ? !text_equal(request->method, "HEAD")
                      : status <= 302 && text_equal(request->method, "POST")) {
        request->method = "GET";
        request->body = NULL;
        request->body_size = 0;
        drop_headers(request, body_headers);
    }
    return 0;
}

void web_request_release(struct web_request *request) {
    bodies_size -= request->reserved;
}
