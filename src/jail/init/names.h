/* The jail's name server. It looks nothing up: each name gets a stand-in address, by which a later
 * connection tells the name that it is meant for. */
#pragma once

#include "policy/target.h"

enum { NAME_SERVER_PORT = 53 };

/* Whether guests' resolvers would ask at this address. */
bool names_are_asked_at(const struct address *address);
/* Answers the queries that wait on a UDP socket. */
void names_serve(int socket);
/* Answers one on a TCP connection. Returns false if that is to be closed. */
bool names_serve_stream(int socket);
/* The name that `address` stands in for, or else the address. */
struct host names_host_at(const struct address *address);
/* The address that guests are given for a name. */
struct address names_address_of(const struct host *host);
