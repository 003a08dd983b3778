/* Addresses on this machine's loopback. No name is ever looked up. */
#pragma once

#include "hutch.h"

/* Whether `authority` is "localhost" or a loopback address, with or without a port. */
bool loopback_is_named(const char *authority);
/* Listens at [HOST:]PORT, and gives the caller the socket and the HOST:PORT that it got. */
hutch_status loopback_listen(const char *text, int *out, char *bound, size_t bound_size,
                             hutch_error *err);
