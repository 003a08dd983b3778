/* Opens the connection to a server. */
#pragma once

#include "gate/route.h"

enum { CONNECT_TIMEOUT_MS = 60 * 1000 };

struct server {
    int socket; /* It does not block. */
    /* Set if it is a proxy that takes plain HTTP: the header lines that the proxy wants. */
    const char *proxy_headers;
};

/* Returns an errno. Gives up if `guest` is reset. Leaves the address that answered first in the
 * route. */
int dial(struct passage *passage, struct arena *arena, struct route *route, int guest,
         struct server *out);
/* Starts to connect a socket that does not block, and returns an errno. */
int dial_begin(int socket, const struct address *address, uint16_t port);
/* The errno of a socket that has finished connecting. */
int dial_outcome(int socket);
