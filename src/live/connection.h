/* A client's connection to a live sandbox, for one request. */
#pragma once

#include "base/scope.h"
#include "live/wire.h"

struct connection {
    const char *name;
    int socket;
    pid_t server;
    bool gave_up;
    struct buffer request;
    struct message heard; /* The last that came. */
};

/* Declares a connection that is closed when the scope ends. Its request holds WIRE_VERSION. */
#define CONNECTION(variable, name)                                                                 \
    SCOPED(connection_close) struct connection variable = connection_new(name)

struct connection connection_new(const char *name);
void connection_close(struct connection *connection);
/* Sends nothing until the server has proved to be this user's. */
hutch_status connection_send(struct connection *connection, enum wire_type type, const int *fds,
                             size_t fd_count, hutch_error *err);
/* Waits for the next message. One that says WIRE_FAILED becomes the error. */
hutch_status connection_hear(struct connection *connection, hutch_error *err);
hutch_status connection_give_up(struct connection *connection, hutch_error *err);
