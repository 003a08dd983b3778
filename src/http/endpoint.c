#include "http/endpoint.h"

#include "base/error.h"
#include "base/text.h"
#include "base/thread.h"
#include "http/errand.h"
#include "http/headers.h"

enum {
    /* With every call pending, there is still room to cancel one. */
    MAX_CONNECTIONS = MAX_PENDING_CALLS + 64,
    STRANGER_SECONDS = 10,
    /* A body that is of no use is still read, or the client would get a reset for an answer. */
    MAX_DRAINED_SIZE = 4 * MAX_MESSAGE_SIZE,
    EVENT_BLOCK_SIZE = 32 << 10,
};

/* One HTTP request. */
struct visit {
    struct endpoint *endpoint;
    struct MHD_Connection *connection;
    struct refusal refusal;
    struct buffer body;
    size_t received;
    struct transaction transaction;
    struct errand errand;
};

/* `header` may be NULL. */
static enum MHD_Result send_response(const struct visit *visit, unsigned status,
                                     struct MHD_Response *response, const char *type,
                                     const char *header, const char *value) {
    if (!response)
        return MHD_NO;
    bool queued =
        MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store") &&
        (!type || MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type)) &&
        (!header || MHD_add_response_header(response, header, value)) &&
        MHD_queue_response(visit->connection, status, response);
    MHD_destroy_response(response);
    return queued ? MHD_YES : MHD_NO;
}

static enum MHD_Result send_reply(const struct visit *visit, unsigned status, const char *header,
                                  const char *value) {
    const struct transaction *transaction = &visit->transaction;
    return send_response(visit, status,
                         MHD_create_response_from_buffer(transaction->reply_size,
                                                         (void *)transaction->reply,
                                                         MHD_RESPMEM_PERSISTENT),
                         transaction->reply ? "application/json" : NULL, header, value);
}

static enum MHD_Result refuse(struct visit *visit, struct refusal refusal) {
    transaction_refuse(&visit->transaction, refusal.reason);
    return send_reply(visit, refusal.status, refusal.header, refusal.value);
}

/* A call gets a stream only if it has progress to send, or was cancelled and has no reply. */
static enum MHD_Result run_tools(struct visit *visit) {
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(visit->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    errand_start(&visit->errand, &visit->transaction, info ? info->connect_fd : -1);
    bool streams = visit->transaction.wants_progress && headers_accept_events(visit->connection);
    bool finished = errand_wait(&visit->errand);
    while (!finished && !streams)
        finished = errand_wait(&visit->errand);
    if (finished && visit->transaction.reply)
        return send_reply(visit, MHD_HTTP_OK, NULL, NULL);
    return send_response(visit, MHD_HTTP_OK,
                         MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, EVENT_BLOCK_SIZE,
                                                           errand_read_events, &visit->errand,
                                                           NULL),
                         EVENT_STREAM_TYPE, "X-Accel-Buffering", "no");
}

static unsigned status_of(const struct transaction *transaction) {
    if (transaction->outcome == TRANSACTION_MALFORMED)
        return MHD_HTTP_BAD_REQUEST;
    if (transaction->outcome == TRANSACTION_TOO_LARGE)
        return MHD_HTTP_CONTENT_TOO_LARGE;
    /* To a legacy client, 404 would say that its session has ended. */
    if (transaction->outcome == TRANSACTION_NO_SUCH_METHOD && transaction->is_modern)
        return MHD_HTTP_NOT_FOUND;
    return transaction->reply ? MHD_HTTP_OK : MHD_HTTP_ACCEPTED;
}

static enum MHD_Result take_message(struct visit *visit, struct client client,
                                    const struct labels *labels) {
    struct endpoint *endpoint = visit->endpoint;
    struct transaction *transaction = &visit->transaction;
    bool had_session = client.agreed != NO_REVISION;
    transaction_begin(transaction, &endpoint->server, &client,
                      (struct reader){visit->body.data, visit->body.length, visit->body.failed},
                      labels);
    buffer_free(&visit->body);
    if (transaction->calls_tools)
        return run_tools(visit);
    transaction_finish(transaction);
    if (had_session || client.agreed == NO_REVISION)
        return send_reply(visit, status_of(transaction), NULL, NULL);
    struct secret id;
    if (!sessions_add(&endpoint->sessions, client, &id))
        return MHD_NO;
    return send_reply(visit, MHD_HTTP_OK, SESSION_HEADER, id.text);
}

static enum MHD_Result answer(struct visit *visit, const char *method) {
    if (visit->refusal.status)
        return refuse(visit, visit->refusal);
    struct endpoint *endpoint = visit->endpoint;
    struct labels labels = headers_labels(visit->connection, &visit->transaction.arena);
    struct client client = sessions_new_client(&endpoint->sessions);
    const char *session = headers_get(visit->connection, SESSION_HEADER);
    if (session && !revision_is_modern(revision_named(labels.revision)) &&
        !sessions_find(&endpoint->sessions, session, &client))
        return refuse(visit, (struct refusal){MHD_HTTP_NOT_FOUND,
                                              "the session has ended; send 'initialize' anew"});
    if (text_equal(method, MHD_HTTP_METHOD_POST))
        return take_message(visit, client, &labels);
    sessions_remove(&endpoint->sessions, client);
    server_cancel(&endpoint->server, (struct call_filter){.client = client.id});
    return send_reply(visit, MHD_HTTP_OK, NULL, NULL);
}

static struct visit *begin_visit(struct endpoint *endpoint, struct MHD_Connection *connection,
                                 const char *path, const char *method) {
    struct visit *visit = malloc(sizeof *visit);
    if (!visit)
        return NULL;
    *visit = (struct visit){.endpoint = endpoint,
                            .connection = connection,
                            .refusal = headers_check(connection, path, method, endpoint->token),
                            .body.limit = MAX_MESSAGE_SIZE};
    /* A client that was let in may wait in silence for as long as a tool runs. */
    if (!visit->refusal.status)
        MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    return visit;
}

/* Called once for the headers, once for each part of the body, and once at its end. */
static enum MHD_Result take_part(void *endpoint, struct MHD_Connection *connection,
                                 const char *path, const char *method, const char *version,
                                 const char *part, size_t *part_size, void **state) {
    (void)version;
    struct visit *visit = *state;
    if (!visit) {
        *state = begin_visit(endpoint, connection, path, method);
        return *state ? MHD_YES : MHD_NO;
    }
    if (*part_size == 0)
        return answer(visit, method);
    if (!visit->refusal.status)
        buffer_put(&visit->body, part, *part_size);
    visit->received += *part_size;
    *part_size = 0;
    return visit->received <= MAX_DRAINED_SIZE ? MHD_YES : MHD_NO;
}

static void end_visit(void *unused, struct MHD_Connection *connection, void **state,
                      enum MHD_RequestTerminationCode reason) {
    (void)unused;
    (void)connection;
    (void)reason;
    struct visit *visit = *state;
    if (!visit)
        return;
    errand_end(&visit->errand);
    transaction_free(&visit->transaction);
    buffer_free(&visit->body);
    free(visit);
    *state = NULL;
}

hutch_status endpoint_start(struct endpoint *endpoint, int listener, hutch_error *err) {
    pthread_mutex_init(&endpoint->sessions.lock, NULL);
    struct MHD_OptionItem settings[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS},
        {MHD_OPTION_CONNECTION_TIMEOUT, STRANGER_SECONDS},
        {MHD_OPTION_THREAD_STACK_SIZE, CALL_STACK_SIZE},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)end_visit},
        {MHD_OPTION_END},
    };
    endpoint->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        take_part, endpoint, MHD_OPTION_ARRAY, settings, MHD_OPTION_END);
    return endpoint->daemon ? HUTCH_OK : error_set(err, HUTCH_SYSTEM, "cannot serve HTTP: %m");
}

void endpoint_stop(struct endpoint *endpoint) {
    if (endpoint->daemon)
        MHD_stop_daemon(endpoint->daemon);
}
