/* The sandbox's own certificate authority. Its key exists only in the gate's memory. */
#pragma once

#include <openssl/types.h>

#include "base/buffer.h"
#include "policy/target.h"

/* Adds its certificate to `pem`. */
bool authority_create(struct buffer *pem);
/* Gives a server's session a certificate for `host`. */
bool authority_certify(SSL *session, const struct host *host);
