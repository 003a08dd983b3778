/* One message from a client, be it a request or a batch, from its bytes to those of its reply.
 *
 * This is all that a transport sees of the protocol. It calls transaction_begin in the order in
 * which messages arrive, so that a cancellation finds the call before it, and transaction_finish in
 * any thread. A transaction must not move once it has begun. */
#pragma once

#include "mcp/request.h"

enum { MAX_MESSAGE_SIZE = 16 << 20 };

enum transaction_outcome {
    TRANSACTION_ANSWERED, /* With a result or an error, or with silence if that is due. */
    TRANSACTION_MALFORMED,
    TRANSACTION_TOO_LARGE,
    TRANSACTION_NO_SUCH_METHOD,
};

struct transaction {
    struct arena arena; /* The transport may give it storage to start with. */
    struct server *server;
    yyjson_mut_doc *out;
    struct request *requests;
    size_t request_count;
    bool is_batch;

    /* Known once it has begun. */
    enum transaction_outcome outcome;
    bool is_modern, calls_tools, wants_progress;

    /* Known once it has finished: one line with its newline, or nothing. */
    const char *reply;
    size_t reply_size;
};

/* Waits for no guest, and keeps no reference to `message`, `client` or `labels`.
 * A `message` that has failed stands for one that was too large to keep. */
void transaction_begin(struct transaction *transaction, struct server *server,
                       struct client *client, struct reader message, const struct labels *labels);
/* Must follow transaction_begin. Blocks while tools run, if `calls_tools` is set. */
void transaction_finish(struct transaction *transaction);
void transaction_free(struct transaction *transaction);

/* Begins and finishes a transaction that only refuses, for a transport's own errors. */
void transaction_refuse(struct transaction *transaction, const char *reason);
