/* Finds the server name in the first message of a TLS client. */
#pragma once

#include "policy/target.h"

enum hello { HELLO_INCOMPLETE, HELLO_MALFORMED, HELLO_NAMELESS, HELLO_NAMED };

/* Takes about a millisecond, which the first client_hello_read then need not. */
void client_hello_prepare(void);
enum hello client_hello_read(const void *data, size_t size, struct host *name);
