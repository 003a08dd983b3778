#include "jail/make_filters/rules.h"

#include <netinet/in.h>

const struct target *target;

scmp_filter_ctx new_filter(uint32_t usual_action) {
    scmp_filter_ctx filter = seccomp_init(usual_action);
    require(seccomp_arch_remove(filter, SCMP_ARCH_NATIVE));
    require(seccomp_arch_add(filter, target->architecture));
    return filter;
}

void add_all(scmp_filter_ctx filter, uint32_t action, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        require(seccomp_rule_add(filter, action, seccomp_syscall_resolve_name(names[i]), 0));
}

/* A filter cannot read an address, but the size tells those of IP from most others. One that slips
 * past finds no route. */
void trap_addresses(scmp_filter_ctx filter) {
    static const size_t sizes[] = {sizeof(struct sockaddr_in), sizeof(struct sockaddr_in6),
                                   sizeof(struct sockaddr_storage)};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        RULE(filter, SCMP_ACT_NOTIFY, SCMP_SYS(connect), INT_IS(2, sizes[i]));
        RULE(filter, SCMP_ACT_NOTIFY, SCMP_SYS(sendto), INT_IS(5, sizes[i]));
    }
}
