/* Looks up names and this machine's own addresses, and remembers them for a moment. */
#pragma once

#include "policy/target.h"

/* Returns why it has no address, or NULL. */
const char *resolve_name(struct arena *arena, const struct host *host, address_list *out);
bool resolve_own_addresses(struct arena *arena, address_list *out);
