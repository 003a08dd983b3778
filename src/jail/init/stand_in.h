/* Sockets in the jail that stand in for a host outside it, at that host's own address and port, so
 * that a guest sees the peer that it asked for. Failures leave their cause in errno. */
#pragma once

#include "policy/address.h"

/* A UDP socket. Fails with EADDRINUSE if one is there already, a guest's or an earlier stand-in. */
int stand_in_bind(const struct address *address, uint16_t port);
/* Connects the guest's TCP socket, and returns the other end, which resets the connection when it
 * is closed. Fails with EADDRINUSE if a guest listens on that port of the loopback. */
int stand_in_connect(int guest, const struct address *address, uint16_t port);
/* Connects a guest's socket, and returns an errno: EINTR if the guest would have to wait. */
int stand_in_connect_briefly(int socket, const void *address, socklen_t size);
/* Closes init's copy of a guest's socket. If it is the last, SO_LINGER could hold init for ever. */
void stand_in_let_go(int *socket);
/* Leaves the guest's socket as a failed connect would. */
void stand_in_disconnect(int guest);
