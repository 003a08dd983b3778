/* Where live sandboxes listen: abstract unix sockets, named after the user, the home and the
 * sandbox. Such a socket ends with its process, so nothing goes stale, and it has no file that a
 * policy could grant. Anyone can take or call such an address, so both ends check their peer. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "base/arena.h"
#include "hutch.h"

enum { MAX_LIVE_NAME = 63 };

struct live_address {
    struct sockaddr_un place;
    socklen_t size;
};

hutch_status address_of(const char *name, struct live_address *out, hutch_error *err);
/* The names at which something listens, in order. */
hutch_status address_list_names(struct arena *arena, text_list *names, hutch_error *err);
