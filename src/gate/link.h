/* One side of a relay: a socket that does not block, perhaps with TLS on it. */
#pragma once

#include <openssl/types.h>
#include <stdbool.h>
#include <sys/types.h>

struct link {
    int socket;
    SSL *tls;
};

/* As recv and send. `size` must be room for a whole TLS record, so that none is left unread. */
ssize_t link_receive(const struct link *link, void *into, size_t size);
ssize_t link_send(const struct link *link, const void *data, size_t size);
/* Ends the writing side as `source` has ended, so that a cut stream does not look whole. */
void link_end_like(const struct link *link, const struct link *source);
/* Has closing the socket reset the connection, or end it in order. */
void link_reset_on_close(const struct link *link, bool resets);
/* Gives the peer a last few bytes, and an ordinary end. */
void link_say_farewell(const struct link *link, const void *data, size_t size);
