/* The runners' cgroup, where the host delegates one. Init stays outside it, to remove it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Leaves init.cgroup at -1 if `parent` is -1 or refuses; the watch then keeps the limits. */
void cgroup_create(int parent);
void cgroup_remove(void);
/* Like fork, with the child in the cgroup if there is one. */
pid_t cgroup_fork(void);

/* How often each limit has bitten. */
struct cgroup_events {
    uint64_t memory_kills, refused_forks;
};

struct cgroup_events cgroup_read_events(void);
