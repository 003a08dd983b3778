#include "live/connection.h"

#include <fcntl.h>

#include "base/error.h"
#include "live/address.h"
#include "live/peer.h"

struct connection connection_new(const char *name) {
    struct connection connection = {
        .name = name,
        .socket = -1,
        .request = WIRE_BODY,
        .heard = message_new(MESSAGE_INLINE_SIZE),
    };
    buffer_put_text(&connection.request, WIRE_VERSION);
    return connection;
}

void connection_close(struct connection *connection) {
    drop_fd(&connection->socket);
    buffer_free(&connection->request);
    message_free(&connection->heard);
}

static hutch_status dial(struct connection *connection, hutch_error *err) {
    const char *name = connection->name;
    struct live_address address;
    TRY(address_of(name, &address, err));
    /* A stranger at the address could keep a blocking connect waiting for ever. */
    connection->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (connection->socket >= 0 &&
        connect(connection->socket, (const struct sockaddr *)&address.place, address.size) == 0 &&
        fcntl(connection->socket, F_SETFL, 0) == 0)
        return HUTCH_OK;
    if (errno == ECONNREFUSED)
        return error_set(err, HUTCH_INVALID,
                         "no sandbox '%s' is running; 'hutch ps' lists those that are, and 'hutch "
                         "start %s' starts it",
                         name, name);
    return error_set(err, HUTCH_SYSTEM, "cannot reach the sandbox '%s': %m; run fewer at once",
                     name);
}

hutch_status connection_send(struct connection *connection, enum wire_type type, const int *fds,
                             size_t fd_count, hutch_error *err) {
    if (connection->request.failed)
        return error_no_memory(err);
    /* In this order, the server wakes and checks this end while this end checks the server. */
    TRY(dial(connection, err));
    struct confinement own;
    TRY(peer_own_confinement(&own, err));
    const char *difference = peer_check(connection->socket, &own, &connection->server);
    if (difference)
        return error_set(err, HUTCH_DENIED,
                         "cannot use what listens as '%s': it %s, or choose another name",
                         connection->name, difference);
    /* A server that has closed its end may have said why. */
    if (!wire_send(connection->socket, type, connection->request.data, connection->request.length,
                   fds, fd_count) &&
        errno != EPIPE && errno != ECONNRESET)
        return error_set(err, HUTCH_SYSTEM, "cannot reach the sandbox '%s': %m", connection->name);
    return HUTCH_OK;
}

hutch_status connection_hear(struct connection *connection, hutch_error *err) {
    if (!wire_receive(connection->socket, &connection->heard)) {
        if (errno == EPIPE)
            return error_set(err, HUTCH_SYSTEM, "the sandbox '%s' has ended; start it again",
                             connection->name);
        return error_set(err, HUTCH_SYSTEM, "cannot hear from the sandbox '%s': %m",
                         connection->name);
    }
    if (connection->heard.type != WIRE_FAILED)
        return HUTCH_OK;
    struct reader from = message_reader(&connection->heard);
    uint64_t number = reader_number(&from);
    hutch_status kind = number && number <= HUTCH_SYSTEM ? (hutch_status)number : HUTCH_SYSTEM;
    return error_set(err, kind, "%s", reader_text(&from));
}

hutch_status connection_give_up(struct connection *connection, hutch_error *err) {
    connection->gave_up = true;
    return error_set(err, HUTCH_SYSTEM,
                     "the sandbox '%s' does not answer; if its process %d is suspended, resume or "
                     "kill it",
                     connection->name, (int)connection->server);
}
