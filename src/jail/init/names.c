#include "jail/init/names.h"

#include <arpa/nameser.h>
#include <fcntl.h>
#include <resolv.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "jail/init/init.h"

/* 198.18.0.0/15 is set aside for tests, so no real host is in it. */
#define FIRST_STAND_IN UINT32_C(0xc6120001)

enum { STAND_INS = (1 << 17) - 2, MAX_NAMES = 4096, MAX_QUERIES_AT_ONCE = 64, TIME_TO_LIVE = 30 };

enum { MAX_ANSWER_SIZE = NS_PACKETSZ + NS_INT16SZ + NS_RRFIXEDSZ + NS_INADDRSZ };

/* The oldest name makes room, and its address is not given out again for a long while. */
static struct known {
    struct address address;
    char name[MAX_NAME_LENGTH + 1];
} *known;
static size_t known_count;
static uint32_t given_count;

struct address names_address_of(const struct host *host) {
    if (host_has_loopback_name(host))
        return loopback_v4;
    for (size_t i = 0; i < known_count; i++)
        if (text_equal(known[i].name, host->name))
            return known[i].address;
    if (!known)
        known = must_resize(NULL, MAX_NAMES, sizeof *known);
    struct known *entry = &known[given_count % MAX_NAMES];
    known_count += known_count < MAX_NAMES;
    entry->address = address_of_v4(FIRST_STAND_IN + given_count++ % STAND_INS);
    memcpy(entry->name, host->name, sizeof entry->name);
    return entry->address;
}

struct host names_host_at(const struct address *address) {
    struct host host = {0};
    for (size_t i = 0; i < known_count; i++)
        if (address_equal(&known[i].address, address))
            memcpy(host.name, known[i].name, sizeof host.name);
    if (!*host.name)
        host.address = *address;
    return host;
}

/* A policy that grants /etc shows the host's name servers. */
bool names_are_asked_at(const struct address *address) {
    char settings[4096], line[sizeof(struct address_text) + sizeof " \n"];
    if (address_equal(address, &loopback_v4))
        return true;
    snprintf(line, sizeof line, " %s\n", address_format(address).text);
    return file_read_small(AT_FDCWD, "/etc/resolv.conf", settings, sizeof settings) &&
           strstr(settings, line);
}

static bool can_exist(const char *name, struct host *host) {
    if (host_parse(name, strlen(name), host) || !*host->name)
        return false;
    const char *dot = strrchr(host->name, '.'), *last = dot ? dot + 1 : host->name;
    return !text_equal(last, "invalid") && !text_equal(last, "arpa");
}

/* Turns the query in `packet` into its answer, and returns the size of that; zero for none. */
static size_t answer(unsigned char *packet, size_t size) {
    ns_msg query;
    ns_rr question;
    HEADER header;
    if (ns_initparse(packet, (int)size, &query) < 0 || ns_msg_count(query, ns_s_qd) != 1 ||
        ns_parserr(&query, ns_s_qd, 0, &question) < 0)
        return 0;
    memcpy(&header, packet, sizeof header);
    if (header.qr || header.opcode != ns_o_query)
        return 0;
    struct host host;
    bool exists = can_exist(ns_rr_name(question), &host);
    bool has_address = exists && ns_rr_type(question) == ns_t_a;
    header = (HEADER){.id = header.id,
                      .qr = 1,
                      .aa = 1,
                      .rd = header.rd,
                      .ra = 1,
                      .rcode = exists ? ns_r_noerror : ns_r_nxdomain,
                      .qdcount = header.qdcount,
                      .ancount = htons(has_address)};
    memcpy(packet, &header, sizeof header);
    unsigned char *end = packet + sizeof header;
    end += dn_skipname(end, packet + size) + NS_QFIXEDSZ;
    if (has_address) {
        union socket_address address;
        struct address given = names_address_of(&host);
        address_to_socket(&given, 0, false, &address);
        NS_PUT16(NS_CMPRSFLGS << 8 | sizeof header, end);
        NS_PUT16(ns_t_a, end);
        NS_PUT16(ns_c_in, end);
        NS_PUT32(TIME_TO_LIVE, end);
        NS_PUT16(NS_INADDRSZ, end);
        NS_PUT32(ntohl(address.v4.sin_addr.s_addr), end);
    }
    return (size_t)(end - packet);
}

void names_serve(int socket) {
    for (int i = 0; i < MAX_QUERIES_AT_ONCE; i++) {
        unsigned char packet[MAX_ANSWER_SIZE];
        union socket_address asker;
        socklen_t asker_size = sizeof asker;
        ssize_t got = recvfrom(socket, packet, NS_PACKETSZ, MSG_DONTWAIT, &asker.any, &asker_size);
        if (got < 0)
            return;
        size_t size = answer(packet, (size_t)got);
        if (size)
            sendto(socket, packet, size, MSG_DONTWAIT, &asker.any, asker_size);
    }
}

/* Resolvers send each query in one piece, so half of one ends the connection. */
bool names_serve_stream(int socket) {
    struct {
        uint16_t size;
        unsigned char packet[MAX_ANSWER_SIZE];
    } framed;
    if (recv(socket, &framed.size, sizeof framed.size, MSG_DONTWAIT) != sizeof framed.size)
        return false;
    size_t size = ntohs(framed.size);
    if (size > NS_PACKETSZ || recv(socket, framed.packet, size, MSG_DONTWAIT) != (ssize_t)size)
        return false;
    size = answer(framed.packet, size);
    framed.size = htons((uint16_t)size);
    return size &&
           send(socket, &framed, sizeof framed.size + size, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}
