/* Decides whether a target may be reached, and at which addresses or through which proxy. */
#pragma once

#include "gate/gate.h"
#include "policy/network.h"
#include "policy/url.h"

struct route {
    struct target target;   /* With the protocols that may be spoken. */
    address_list addresses; /* Those that passed; none if the proxy looks the name up. */
    address_list own;
    const char *proxy; /* Its URL, or NULL. */
};

/* `url` is NULL for a connection, whose URLs are not known yet. Returns an errno, and tells the
 * ledger why. A name is looked up only if a rule allows it. */
int route_find(struct passage *passage, struct arena *arena, const struct target *target,
               const struct url *url, struct route *out);
/* Whether the guest may ask the server at the end of `route` for `host`, and for `path` there
 * unless that is NULL. Tells the ledger if not. */
bool route_admits(struct passage *passage, const struct route *route, enum protocol protocol,
                  const struct host *host, const char *path);
