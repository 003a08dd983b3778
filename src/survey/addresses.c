#include "survey/addresses.h"

#include <ifaddrs.h>

void addresses_add(struct arena *arena, address_list *list, const struct sockaddr *found) {
    if (!found || (found->sa_family != AF_INET && found->sa_family != AF_INET6))
        return;
    size_t size =
        found->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    struct address address;
    if (address_from_socket(found, size, &address, &(uint16_t){0}))
        LIST_ADD(arena, list, address);
}

bool addresses_add_own(struct arena *arena, address_list *list) {
    struct ifaddrs *found;
    if (getifaddrs(&found) < 0)
        return false;
    for (const struct ifaddrs *at = found; at; at = at->ifa_next)
        addresses_add(arena, list, at->ifa_addr);
    freeifaddrs(found);
    return !arena->failed;
}
