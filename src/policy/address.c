#include "policy/address.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "base/scope.h"

enum { V4_OFFSET = 12, V4_PREFIX = 96, ALL_BITS = 128 };

// clang-format off
#define V4(a, b, c, d) {{[10] = 0xff, 0xff, a, b, c, d}}
#define V4_RANGE(a, b, c, d, prefix) {V4(a, b, c, d), V4_PREFIX + (prefix)}
// clang-format on

const struct address loopback_v4 = V4(127, 0, 0, 1), loopback_v6 = {{[15] = 1}};

static const struct address_range all_v4 = V4_RANGE(0, 0, 0, 0, 0);
static const struct address_range nat64 = {{{0, 0x64, 0xff, 0x9b}}, V4_PREFIX};

static const struct address_range loopback_ranges[] = {
    V4_RANGE(127, 0, 0, 0, 8),
    V4_RANGE(0, 0, 0, 0, 32),
    {{{0}}, 127},
};

static const struct address_range private_ranges[] = {
    V4_RANGE(0, 0, 0, 0, 8),
    V4_RANGE(10, 0, 0, 0, 8),
    V4_RANGE(100, 64, 0, 0, 10),
    V4_RANGE(127, 0, 0, 0, 8),
    V4_RANGE(168, 63, 129, 16, 32), /* Azure's service for its machines. */
    V4_RANGE(169, 254, 0, 0, 16),
    V4_RANGE(172, 16, 0, 0, 12),
    V4_RANGE(192, 0, 0, 0, 24),
    V4_RANGE(192, 168, 0, 0, 16),
    V4_RANGE(224, 0, 0, 0, 3), /* Multicast, reserved and broadcast. */
    {{{0}}, V4_PREFIX},
    {{{0, 0x64, 0xff, 0x9b, 0, 1}}, 48}, /* A site's own NAT64. */
    {{{0xfc}}, 7},
    {{{0xfe, 0x80}}, 9}, /* Link-local and site-local. */
    {{{0xff}}, 8},
};

struct address address_of_v4(uint32_t number) {
    struct address address = all_v4.first;
    number = htonl(number);
    memcpy(address.bytes + V4_OFFSET, &number, sizeof number);
    return address;
}

bool address_equal(const struct address *a, const struct address *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

static struct address masked(struct address address, unsigned prefix) {
    for (unsigned byte = prefix / 8; byte < sizeof address.bytes; byte++)
        address.bytes[byte] &= byte == prefix / 8 ? (uint8_t)(0xff00 >> prefix % 8) : 0;
    return address;
}

static bool starts_with(const struct address_range *range, const struct address *address) {
    struct address start = masked(*address, range->prefix);
    return address_equal(&start, &range->first);
}

bool address_is_v4(const struct address *address) {
    return starts_with(&all_v4, address);
}

/* A range of IPv6, such as ::/0, holds no IPv4. */
bool address_range_holds(const struct address_range *range, const struct address *address) {
    return starts_with(range, address) && address_is_v4(&range->first) == address_is_v4(address);
}

static bool is_in_any(const struct address_range *ranges, size_t count,
                      const struct address *address) {
    for (size_t i = 0; i < count; i++)
        if (address_range_holds(&ranges[i], address))
            return true;
    return false;
}

bool address_is_loopback(const struct address *address) {
    return is_in_any(loopback_ranges, COUNT(loopback_ranges), address);
}

bool address_is_private(const struct address *address) {
    struct address reached = *address;
    if (starts_with(&nat64, address))
        memcpy(reached.bytes, all_v4.first.bytes, V4_OFFSET);
    return is_in_any(private_ranges, COUNT(private_ranges), &reached);
}

bool address_parse(const char *text, struct address *out) {
    *out = all_v4.first;
    return strchr(text, ':') ? inet_pton(AF_INET6, text, out->bytes) == 1
                             : inet_pton(AF_INET, text, out->bytes + V4_OFFSET) == 1;
}

struct address_text address_format(const struct address *address) {
    struct address_text out;
    bool is_v4 = address_is_v4(address);
    inet_ntop(is_v4 ? AF_INET : AF_INET6, address->bytes + (is_v4 ? V4_OFFSET : 0), out.text,
              sizeof out.text);
    return out;
}

bool address_range_parse(const char *text, struct address_range *out) {
    struct address_text address = {0};
    size_t length = strcspn(text, "/");
    if (length >= sizeof address.text)
        return false;
    memcpy(address.text, text, length);
    out->prefix = ALL_BITS;
    if (text[length]) {
        const char *bits = text + length + 1;
        size_t digits = strspn(bits, "0123456789");
        if (!digits || digits > 3 || bits[digits])
            return false;
        out->prefix = (unsigned)strtoul(bits, NULL, 10) + (strchr(text, ':') ? 0 : V4_PREFIX);
    }
    if (out->prefix > ALL_BITS || !address_parse(address.text, &out->first))
        return false;
    out->first = masked(out->first, out->prefix);
    return true;
}

bool address_from_socket(const void *socket_address, size_t size, struct address *out,
                         uint16_t *port) {
    union socket_address from = {0};
    memcpy(&from, socket_address, size < sizeof from ? size : sizeof from);
    *port = ntohs(from.v4.sin_port);
    if (from.any.sa_family == AF_INET) {
        *out = address_of_v4(ntohl(from.v4.sin_addr.s_addr));
        return size >= sizeof from.v4;
    }
    memcpy(out->bytes, &from.v6.sin6_addr, sizeof out->bytes);
    return from.any.sa_family == AF_INET6 && size >= offsetof(struct sockaddr_in6, sin6_scope_id);
}

socklen_t address_to_socket(const struct address *address, uint16_t port, bool as_v6,
                            union socket_address *out) {
    if (address_is_v4(address) && !as_v6) {
        out->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
        memcpy(&out->v4.sin_addr, address->bytes + V4_OFFSET, sizeof out->v4.sin_addr);
        return sizeof out->v4;
    }
    out->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
    memcpy(&out->v6.sin6_addr, address->bytes, sizeof address->bytes);
    return sizeof out->v6;
}
