/* Asks an HTTP proxy to carry a connection. */
#pragma once

/* `place` is HOST:PORT, and `headers` are whole lines. Returns the proxy's status, or zero if it
 * gave none. What follows its answer stays in the socket. */
unsigned tunnel_open(int proxy, const char *place, const char *headers);
