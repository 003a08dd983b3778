/* The secrets' values, and where each may go. */
#pragma once

#include "gate/route.h"
#include "policy/secret.h"

/* Takes a copy, before any thread is started. Returns false when out of memory. */
bool vault_add(const struct secret_rule *rule, const char *value);

/* Whom a request is for: all of the names that the guest gave must be the secret's. */
struct recipient {
    enum protocol protocol;
    const struct route *route;
    const struct host *certified, *asked; /* By TLS and by the Host header. */
};

/* `text` with the placeholders of the secrets that may go there replaced, in Basic credentials too.
 */
const char *vault_fill_in(const struct passage *passage, struct arena *arena,
                          const struct recipient *recipient, const char *text);
