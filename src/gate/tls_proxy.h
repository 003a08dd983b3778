/* A proxy that is itself reached by TLS is made to look like one that is not. */
#pragma once

#include "policy/target.h"

/* Shakes hands on `*socket`, whose peer must prove to be `proxy`, and puts in its place a socket
 * whose bytes pass through that session. Returns why it failed, or NULL. */
const char *tls_proxy_wrap(int *socket, const struct host *proxy);
