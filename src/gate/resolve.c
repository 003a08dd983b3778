#include "gate/resolve.h"

#include <netdb.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "survey/addresses.h"

#define REMEMBERED_FOR (2 * SECOND)
#define OWN_ADDRESSES "" /* No name is empty. */

enum { MAX_REMEMBERED = 32, MAX_ADDRESSES = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct memory {
    char name[MAX_NAME_LENGTH + 1];
    uint64_t until;
    size_t count;
    struct address addresses[MAX_ADDRESSES];
} memories[MAX_REMEMBERED];

static bool recall(struct arena *arena, const char *name, address_list *out) {
    uint64_t now = clock_now();
    LOCKED(&lock);
    for (const struct memory *memory = memories; memory < memories + MAX_REMEMBERED; memory++) {
        if (memory->until < now || !text_equal(memory->name, name))
            continue;
        for (size_t i = 0; i < memory->count; i++)
            LIST_ADD(arena, out, memory->addresses[i]);
        return true;
    }
    return false;
}

static void remember(const char *name, const address_list *addresses) {
    static size_t next;
    if (!addresses->count || addresses->count > MAX_ADDRESSES)
        return;
    LOCKED(&lock);
    struct memory *memory = &memories[next++ % MAX_REMEMBERED];
    *memory = (struct memory){.until = clock_now() + REMEMBERED_FOR, .count = addresses->count};
    memcpy(memory->name, name, strlen(name) + 1);
    memcpy(memory->addresses, addresses->at, addresses->count * sizeof *addresses->at);
}

const char *resolve_name(struct arena *arena, const struct host *host, address_list *out) {
    if (host_has_loopback_name(host)) {
        LIST_ADD(arena, out, loopback_v4);
        LIST_ADD(arena, out, loopback_v6);
    } else if (!recall(arena, host->name, out)) {
        struct addrinfo *found;
        int error =
            getaddrinfo(host->name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
        if (error)
            return gai_strerror(error);
        for (const struct addrinfo *at = found; at && out->count < MAX_ADDRESSES; at = at->ai_next)
            addresses_add(arena, out, at->ai_addr);
        freeaddrinfo(found);
        remember(host->name, out);
    }
    return out->count ? NULL : gai_strerror(EAI_NODATA);
}

bool resolve_own_addresses(struct arena *arena, address_list *out) {
    if (recall(arena, OWN_ADDRESSES, out))
        return !arena->failed;
    if (!addresses_add_own(arena, out))
        return false;
    remember(OWN_ADDRESSES, out);
    return true;
}
