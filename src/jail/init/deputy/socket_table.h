/* The sockets that init has made for guests. Containers forbid it to borrow a guest's descriptor,
 * so it keeps a copy of each until that is connected or listens. */
#pragma once

#include <sys/types.h>

#include "jail/init/deputy/plea.h"
#include "policy/address.h"

struct made_socket {
    ino_t inode;
    int family;
    int copy;     /* -1 once it listens. */
    pid_t holder; /* It was last seen as descriptor `number` of this thread. */
    int number;
    /* For a listener of IP. */
    struct address address;
    uint16_t port;
    bool takes_v4;
};

/* Keeps a copy of `fd`. Failure sets errno. */
bool socket_table_add(int fd, int family);
/* The entry for one of the guest's descriptors, or NULL. It lasts until the table is next used. */
struct made_socket *socket_table_find(const struct plea *plea, int number);
void socket_table_remove(struct made_socket *socket);
/* Whether a guest listens where a connection to that address would arrive. */
bool socket_table_has_listener(const struct address *address, uint16_t port);
/* Forgets those that no guest holds any more, which frees their addresses. */
void socket_table_sweep(void);
