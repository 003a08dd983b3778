/* IP addresses and ranges. IPv4 is held in its mapped form, so each address has one spelling. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

struct address {
    uint8_t bytes[16];
};

typedef LIST(struct address) address_list;

struct address_range {
    struct address first;
    unsigned prefix; /* Of all 128 bits. */
};

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct address_text {
    char text[INET6_ADDRSTRLEN];
};

extern const struct address loopback_v4, loopback_v6;

struct address address_of_v4(uint32_t number);
bool address_is_v4(const struct address *address);
bool address_equal(const struct address *a, const struct address *b);
/* The unspecified addresses count too, since a connection to one reaches the loopback. */
bool address_is_loopback(const struct address *address);
/* Loopback, and all that leads to a site's or a cloud's own machines. */
bool address_is_private(const struct address *address);

/* Takes dotted IPv4 and IPv6, without brackets. */
bool address_parse(const char *text, struct address *out);
struct address_text address_format(const struct address *address);

/* Takes ADDRESS or ADDRESS/PREFIX, and drops the host bits. */
bool address_range_parse(const char *text, struct address_range *out);
bool address_range_holds(const struct address_range *range, const struct address *address);

/* Returns false unless it is a whole IPv4 or IPv6 address. */
bool address_from_socket(const void *socket_address, size_t size, struct address *out,
                         uint16_t *port);
/* Returns its size. With `as_v6`, IPv4 is written in its mapped form. */
socklen_t address_to_socket(const struct address *address, uint16_t port, bool as_v6,
                            union socket_address *out);
