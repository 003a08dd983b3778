/* A transaction that finishes in a thread of its own, while its connection's thread watches for the
 * client to leave and sends heartbeats. */
#pragma once

#include <sys/types.h>

#include "mcp/transaction.h"

struct errand {
    struct transaction *transaction;
    pthread_t thread;
    int socket; /* Borrowed. -1 once the client has left. */
    int done;   /* Readable once the transaction has finished. */
    bool running, has_said_all;
    struct buffer events;
    size_t sent;
};

/* If no thread can be had, the transaction finishes in this one. */
void errand_start(struct errand *errand, struct transaction *transaction, int socket);
/* Waits for at most the time between two heartbeats, and returns whether it has finished. */
bool errand_wait(struct errand *errand);
/* Gives the next bytes of its event stream, in the way of a libmicrohttpd content reader. */
ssize_t errand_read_events(void *errand, uint64_t position, char *into, size_t size);
/* For when nobody will read more. Waits until the transaction has finished. Accepts a zeroed
 * errand. */
void errand_end(struct errand *errand);
