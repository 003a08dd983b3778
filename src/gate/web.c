#include "gate/web.h"

#include <poll.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "base/thread.h"
#include "gate/ledger.h"
#include "gate/libcurl.h"
#include "gate/mask.h"
#include "gate/plain_http.h"
#include "gate/rules.h"
#include "gate/vault.h"
#include "gate/web_request.h"

enum { MAX_REDIRECTS = 20, MAX_REDIRECT_BODY = 64 << 10, MAX_SPARE_CLIENTS = 4 };
enum { READ_SIZE = 256 << 10 };

/* It keeps connections open for the next exchange. */
struct client {
    CURLM *multi;
    CURL *handle;
};

/* One request and its response. */
struct hop {
    struct passage *passage;
    const struct web_request *request;
    struct arena *arena;
    CURL *handle;
    int worker;
    unsigned status;
    struct buffer text; /* As the worker gets it. */
    const char *location;
    bool head_has_ended, redirects;
    uint64_t received;
    struct recipient recipient;
    bool masks, is_coded;
    struct masker body;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct client spare_clients[MAX_SPARE_CLIENTS];
static size_t spare_count;

static struct client take_client(void) {
    LOCKED(&lock);
    return spare_count ? spare_clients[--spare_count]
                       : (struct client){curl.multi_init(), curl.easy_init()};
}

static void put_client_back(struct client *client) {
    LOCKED(&lock);
    if (client->multi && client->handle && spare_count < MAX_SPARE_CLIENTS) {
        spare_clients[spare_count++] = *client;
        return;
    }
    curl.easy_cleanup(client->handle);
    curl.multi_cleanup(client->multi);
}

static bool send_all(int worker, const char *data, size_t size, uint64_t deadline) {
    while (size) {
        uint64_t left_ms = clock_left(clock_now(), deadline) / MILLISECOND;
        ssize_t sent = send(worker, data, size, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 && (errno != EAGAIN || poll(&(struct pollfd){worker, POLLOUT, 0}, 1,
                                                 left_ms < IDLE_MS ? (int)left_ms : IDLE_MS) <= 0))
            return false;
        data += sent > 0 ? sent : 0;
        size -= sent > 0 ? (size_t)sent : 0;
    }
    return true;
}

static bool send_head(int worker, struct web_response_head head, const char *text,
                      uint64_t deadline) {
    return send_all(worker, (const char *)&head, sizeof head, deadline) &&
           send_all(worker, text, head.text_size, deadline);
}

/* Only a socket that its worker has filled on purpose lacks room, and must not keep this thread. */
void web_fail(const struct passage *passage, int worker, int error) {
    struct web_response_head head = {(uint32_t)error, 0, (uint32_t)strlen(passage->problem)};
    send_head(worker, head, passage->problem, 0);
}

static void begin_head(struct hop *hop) {
    const char *url = web_request_url(hop->arena, hop->request);
    hop->text.length = 0;
    hop->location = NULL;
    buffer_put(&hop->text, url, strlen(url));
    buffer_put(&hop->text, "\n", 1);
}

static bool end_head(struct hop *hop) {
    long status = 0;
    curl.easy_getinfo(hop->handle, CURLINFO_RESPONSE_CODE, &status);
    if (status < 200) {
        begin_head(hop);
        return true;
    }
    hop->status = (unsigned)status;
    hop->redirects = hop->request->flags & WEB_FOLLOW && hop->location &&
                     ((status >= 301 && status <= 303) || status == 307 || status == 308);
    hop->is_coded &= !hop->redirects && http_has_body(hop->request->method, hop->status);
    if (hop->is_coded)
        return false;
    hop->head_has_ended = true;
    return hop->redirects ||
           send_head(hop->worker,
                     (struct web_response_head){0, hop->status, (uint32_t)hop->text.length},
                     hop->text.data, NEVER);
}

static const char *value_of(const char *line, const char *name) {
    const char *value = strncasecmp(line, name, strlen(name)) ? NULL : line + strlen(name);
    return value ? value + strspn(value, " \t") : NULL;
}

static bool names_coding(const char *line, const char *name, const char *plain) {
    const char *coding = value_of(line, name);
    return coding && http_names_other(coding, plain);
}

static size_t on_header(const char *line, __attribute__((unused)) size_t one, size_t size,
                        void *context) {
    struct hop *hop = context;
    size_t length = size;
    while (length && strchr("\r\n \t", line[length - 1]))
        length--;
    if (hop->head_has_ended || (length >= 5 && !memcmp(line, "HTTP/", 5)))
        return size;
    if (!length)
        return end_head(hop) ? size : 0;
    /* Masked first, so that no redirect carries a secret on. */
    char *copy = (char *)arena_slice(hop->arena, line, length);
    if (hop->arena->failed)
        return 0;
    if (hop->masks)
        mask_text(copy, length);
    line = copy;
    hop->is_coded |= hop->masks && (names_coding(line, "content-encoding:", "identity") ||
                                    names_coding(line, "transfer-encoding:", "chunked"));
    hop->location = hop->location ? hop->location : value_of(line, "location:");
    hop->text.length -= *line == ' ' || *line == '\t'; /* A folded line goes on with the last. */
    buffer_put(&hop->text, line, length);
    buffer_put(&hop->text, "\n", 1);
    return hop->text.failed ? 0 : size;
}

static bool send_body(struct hop *hop, const char *data, size_t size, bool is_last) {
    struct reader piece =
        hop->masks ? masker_take(&hop->body, data, size, is_last) : (struct reader){data, size};
    return !piece.failed && send_all(hop->worker, piece.at, piece.left, hop->request->deadline);
}

static size_t on_body(const char *data, __attribute__((unused)) size_t one, size_t size,
                      void *context) {
    struct hop *hop = context;
    hop->received += size;
    if (hop->redirects)
        return hop->received < MAX_REDIRECT_BODY ? size : 0;
    return hop->head_has_ended && send_body(hop, data, size, false) ? size : 0;
}

static bool add_line(struct curl_slist **lines, const char *line) {
    struct curl_slist *longer = curl.slist_append(*lines, line);
    *lines = longer ? longer : *lines;
    return longer;
}

static const char *filled_in(const struct hop *hop, const char *text) {
    return vault_fill_in(hop->passage, hop->arena, &hop->recipient, text);
}

/* To libcurl, "Name;" is an empty header, and "Name:" takes away one that it would add. */
static bool list_headers(const struct hop *hop, struct curl_slist **lines) {
    bool listed = true;
    FOR_EACH (header, hop->request->headers)
        if (!hop->masks || strcasecmp(header->name, "accept-encoding") != 0)
            listed &= add_line(lines, arena_format(hop->arena, *header->value ? "%s: %s" : "%s;%s",
                                                   header->name, filled_in(hop, header->value)));
    listed &= !hop->masks || add_line(lines, MASK_ACCEPT_ENCODING);
    return listed && add_line(lines, "Accept:") && add_line(lines, "Content-Type:") &&
           add_line(lines, "Expect:");
}

#define SET(option, value) (curl.easy_setopt(hop->handle, CURLOPT_##option, value) == CURLE_OK)

static bool set_credentials(const struct hop *hop, const char *user) {
    size_t length = strcspn(user, ":");
    const char *password = user + length + (user[length] != '\0');
    return SET(USERNAME, filled_in(hop, url_unescape(hop->arena, user, length))) &&
           SET(PASSWORD, filled_in(hop, url_unescape(hop->arena, password, strlen(password))));
}

static bool describe_request(struct hop *hop, struct curl_slist **headers) {
    const struct web_request *request = hop->request;
    uint64_t left_ms = clock_left(clock_now(), request->deadline) / MILLISECOND + 1;
    return list_headers(hop, headers) && SET(HTTPHEADER, *headers) &&
           SET(URL, web_request_url(hop->arena, request)) && SET(PATH_AS_IS, 1L) &&
           (!request->url.user || set_credentials(hop, request->url.user)) &&
           (!request->body || (SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size) &&
                               SET(POSTFIELDS, request->body))) &&
           (text_equal(request->method, "HEAD") ? SET(NOBODY, 1L)
                                                : SET(CUSTOMREQUEST, request->method)) &&
           (!(request->flags & WEB_DECODE) || SET(ACCEPT_ENCODING, "")) &&
           (request->deadline == NEVER || SET(TIMEOUT_MS, (long)left_ms)) &&
           SET(LOW_SPEED_LIMIT, 1L) && SET(LOW_SPEED_TIME, (long)(IDLE_MS / 1000)) &&
           SET(BUFFERSIZE, (long)READ_SIZE) && SET(HEADERFUNCTION, on_header) &&
           SET(HEADERDATA, hop) && SET(WRITEFUNCTION, on_body) && SET(WRITEDATA, hop) &&
           !hop->arena->failed;
}

/* Stops as soon as the worker hangs up, however silent the server is. */
static CURLcode transfer(const struct client *client, int worker) {
    CURLMcode failure = curl.multi_add_handle(client->multi, client->handle);
    struct curl_waitfd hang_up = {worker, CURL_WAIT_POLLPRI, 0};
    int running = 1;
    while (!failure && !(failure = curl.multi_perform(client->multi, &running)) && running &&
           poll(&(struct pollfd){worker, 0, 0}, 1, 0) == 0)
        failure = curl.multi_poll(client->multi, &hang_up, 1, IDLE_MS, NULL);
    const CURLMsg *done = failure ? NULL : curl.multi_info_read(client->multi, &running);
    CURLcode code = done ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl.multi_remove_handle(client->multi, client->handle);
    return code;
}

/* Returns an errno. */
static int make_hop(struct passage *passage, const struct client *client, struct hop *hop) {
    const struct web_request *request = hop->request;
    struct route route;
    int error = route_find(passage, hop->arena, &request->url.target, &request->url, &route);
    ledger_mark_judged(passage);
    if (error)
        return error;
    SCOPED(libcurl_drop_list) struct curl_slist *pins = NULL;
    SCOPED(libcurl_drop_list) struct curl_slist *headers = NULL;
    char detail[CURL_ERROR_SIZE] = "";
    const struct target *target = &request->url.target;
    hop->recipient = (struct recipient){target->protocols, &route, &target->host, &target->host};
    hop->masks = rules_have_secret_for(target);
    begin_head(hop);
    CURLcode code = libcurl_follow_route(hop->handle, &route, &pins) &&
                            describe_request(hop, &headers) && SET(ERRORBUFFER, detail)
                        ? transfer(client, hop->worker)
                        : CURLE_OUT_OF_MEMORY;
    if (!code && hop->head_has_ended && !send_body(hop, NULL, 0, true))
        code = CURLE_WRITE_ERROR;
    hop->recipient = (struct recipient){0};
    mask_text(detail, strlen(detail));
    if (hop->is_coded) {
        error = ledger_fail(passage, EPROTO, MASK_COMPRESSED);
    } else if (!hop->redirects && (code || !hop->head_has_ended)) {
        error = libcurl_errno(hop->handle, code);
        /* The longer message may quote the proxy's URL, with its password. */
        snprintf(passage->problem, sizeof passage->problem, "%s%s",
                 hop->text.failed          ? "a response's head may be at most 128 KiB"
                 : *detail && !route.proxy ? detail
                                           : curl.easy_strerror(code ? code : CURLE_GOT_NOTHING),
                 route.proxy ? " (through the host's proxy)" : "");
    }
    curl.easy_reset(hop->handle);
    audit_exchange(&gate.audit, passage->call, request->method,
                   url_format(hop->arena, &request->url), hop->status, request->body_size,
                   hop->received);
    return error;
}

/* Returns an errno, unless the worker has had its answer. */
static int fetch(struct passage *passage, struct arena *arena, struct web_request *request,
                 int worker) {
    SCOPED(put_client_back) struct client client = take_client();
    if (!client.multi || !client.handle)
        return ledger_fail(passage, ENOMEM, "the network gate is out of memory");
    for (int redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
        struct hop hop = {passage,       request, arena,
                          client.handle, worker,  .text.limit = WEB_MAX_HEAD};
        int error = make_hop(passage, &client, &hop);
        buffer_free(&hop.text);
        masker_free(&hop.body);
        if (!error && !hop.redirects)
            recv(worker, &(char){0}, 1, 0); /* The receipt for a whole body. */
        if (!hop.redirects)
            return hop.head_has_ended ? 0 : error;
        error = web_request_redirect(passage, arena, request, hop.status, hop.location);
        if (error)
            return error;
    }
    snprintf(passage->problem, sizeof passage->problem, "it redirects more than %d times",
             MAX_REDIRECTS);
    return ELOOP;
}

void web_serve(struct passage *passage, int worker) {
    SCRATCH_ARENA(arena);
    SCOPED(web_request_release) struct web_request request = {0};
    int error = web_request_read(passage, &arena, worker, &request);
    error = error ? error : libcurl_load(passage);
    error = error ? error : fetch(passage, &arena, &request, worker);
    if (error)
        web_fail(passage, worker, error);
}
