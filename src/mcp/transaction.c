#include "mcp/transaction.h"

#include "base/text.h"
#include "mcp/envelope.h"
#include "mcp/methods.h"
#include "mcp/tools.h"

enum { MAX_BATCH_SIZE = 64 };

static bool make_requests(struct transaction *transaction, struct client *client, size_t count) {
    transaction->out = json_new_document(&transaction->arena);
    transaction->requests = arena_take(&transaction->arena, count * sizeof *transaction->requests);
    if (!transaction->out || !transaction->requests)
        return false;
    transaction->request_count = count;
    for (size_t i = 0; i < count; i++)
        transaction->requests[i] = (struct request){.server = transaction->server,
                                                    .client = client,
                                                    .arena = &transaction->arena,
                                                    .out = transaction->out,
                                                    .call.message = transaction};
    return true;
}

static void reject(struct transaction *transaction, enum error_code code, const char *reason) {
    transaction->outcome = TRANSACTION_MALFORMED;
    if (make_requests(transaction, NULL, 1))
        request_fail(transaction->requests, code, "%s", reason);
}

static void begin_request(struct transaction *transaction, struct request *request,
                          yyjson_val *message, const struct labels *labels) {
    if (!envelope_open(request, message, labels))
        return;
    if (transaction->is_batch && request->id &&
        (revision_is_modern(request->revision) || text_equal(request->method, "initialize")))
        request_fail(request, INVALID_REQUEST, "this request cannot be part of a batch");
    else
        methods_carry_out(request);
    transaction->calls_tools |= request->call.tool != NULL;
    transaction->wants_progress |= request->call.tool && request->call.progress_token;
}

static void begin_single(struct transaction *transaction, struct client *client,
                         yyjson_val *message, const struct labels *labels) {
    if (!make_requests(transaction, client, 1))
        return;
    struct request *request = transaction->requests;
    begin_request(transaction, request, message, labels);
    transaction->is_modern = revision_is_modern(request->revision);
    if (request->malformed)
        transaction->outcome = TRANSACTION_MALFORMED;
    else if (request->error == METHOD_NOT_FOUND)
        transaction->outcome = TRANSACTION_NO_SUCH_METHOD;
}

static void begin_batch(struct transaction *transaction, struct client *client, yyjson_val *batch,
                        const struct labels *labels) {
    size_t count = yyjson_arr_size(batch);
    if (client->agreed != REVISION_2025_03_26) {
        reject(transaction, INVALID_REQUEST,
               "only protocol version 2025-03-26 has batches; send one request a message");
    } else if (count == 0 || count > MAX_BATCH_SIZE) {
        reject(transaction, INVALID_REQUEST,
               arena_format(&transaction->arena, "a batch holds 1 to %d messages", MAX_BATCH_SIZE));
    } else if (make_requests(transaction, client, count)) {
        transaction->is_batch = true;
        for (size_t i = 0; i < count; i++)
            begin_request(transaction, &transaction->requests[i], yyjson_arr_get(batch, i), labels);
    }
}

void transaction_begin(struct transaction *transaction, struct server *server,
                       struct client *client, struct reader message, const struct labels *labels) {
    if (message.failed) {
        reject(transaction, INVALID_REQUEST,
               arena_format(&transaction->arena, "a message may hold at most %d MiB",
                            MAX_MESSAGE_SIZE >> 20));
        transaction->outcome = TRANSACTION_TOO_LARGE;
        return;
    }
    if (!server_enter(server)) {
        reject(transaction, INTERNAL_ERROR, "the server is ending");
        return;
    }
    transaction->server = server;
    const char *problem = "1:1: it is empty";
    yyjson_val *root =
        message.left ? json_read(&transaction->arena, message.at, message.left, &problem) : NULL;
    if (!root)
        reject(transaction, PARSE_ERROR,
               arena_format(&transaction->arena, "not JSON: %s", problem));
    else if (yyjson_is_arr(root))
        begin_batch(transaction, client, root, labels);
    else
        begin_single(transaction, client, root, labels);
}

static void write_reply(struct transaction *transaction, yyjson_mut_val *reply) {
    static const char no_memory[] = "{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{\"code\":-32603,"
                                    "\"message\":\"out of memory\"}}\n";
    char *line = (char *)json_write_built(&transaction->arena, reply);
    if (transaction->arena.failed) {
        transaction->reply = no_memory;
        transaction->reply_size = strlen(no_memory);
        return;
    }
    transaction->reply = line;
    transaction->reply_size = strlen(line) + 1;
    line[transaction->reply_size - 1] = '\n';
}

void transaction_finish(struct transaction *transaction) {
    yyjson_mut_val *replies = yyjson_mut_arr(transaction->out);
    for (size_t i = 0; i < transaction->request_count; i++) {
        struct request *request = &transaction->requests[i];
        if (request->call.tool)
            tools_finish_call(request);
        yyjson_mut_arr_append(replies, request->reply);
    }
    if (yyjson_mut_arr_size(replies) || transaction->arena.failed)
        write_reply(transaction,
                    transaction->is_batch ? replies : yyjson_mut_arr_get_first(replies));
    if (transaction->server)
        server_leave(transaction->server);
}

void transaction_free(struct transaction *transaction) {
    for (size_t i = 0; i < transaction->request_count; i++)
        hutch_tool_result_free(transaction->requests[i].tool_result);
    arena_free(&transaction->arena);
}

void transaction_refuse(struct transaction *transaction, const char *reason) {
    reject(transaction, INVALID_REQUEST, reason);
    transaction_finish(transaction);
}
