/* The addresses that the system reports. */
#pragma once

#include "policy/address.h"

/* Adds `found` if it is an address of IP. It may be NULL. */
void addresses_add(struct arena *arena, address_list *list, const struct sockaddr *found);
/* Adds those of this machine's own interfaces. Failure sets errno. */
bool addresses_add_own(struct arena *arena, address_list *list);
