#include "gate/route.h"

#include <errno.h>
#include <unistd.h>

#include "gate/ledger.h"
#include "gate/resolve.h"
#include "gate/rules.h"
#include "policy/upstream.h"

static int deny(struct passage *passage, struct arena *arena, const struct network_query *query,
                struct network_verdict verdict) {
    hutch_denial denial = network_denial(arena, query, verdict);
    ledger_deny(passage, denial.operation, denial.target, denial.reason, denial.remedy);
    return EACCES;
}

/* Keeps the addresses that pass as the first that does. Returns the verdict on that one. */
static struct network_verdict judge_addresses(struct arena *arena, struct network_query query,
                                              struct route *route) {
    address_list found = route->addresses;
    struct network_verdict first = {0};
    route->addresses = (address_list){0};
    query.own = &route->own;
    FOR_EACH (address, found) {
        query.address = address;
        struct network_verdict verdict = rules_judge(arena, &query);
        if (!first.reason || (!first.protocols && verdict.protocols))
            first = verdict;
        if (verdict.protocols && verdict.protocols == first.protocols)
            LIST_ADD(arena, &route->addresses, *address);
    }
    return first;
}

int route_find(struct passage *passage, struct arena *arena, const struct target *target,
               const struct url *url, struct route *out) {
    struct network_query query = {.target = *target, .path = url ? url->path : NULL};
    struct network_verdict verdict = rules_judge(arena, &query);
    if (!verdict.protocols)
        return deny(passage, arena, &query, verdict);
    *out = (struct route){.target = *target};
    out->target.protocols = verdict.protocols;
    out->proxy = upstream_proxy_for(&out->target, environ);

    const char *unresolved = NULL;
    if (!*target->host.name)
        LIST_ADD(arena, &out->addresses, target->host.address);
    else if (!out->proxy || verdict.needs_address)
        unresolved = resolve_name(arena, &target->host, &out->addresses);
    if (unresolved && !out->proxy)
        return ledger_fail(passage, EHOSTUNREACH, "cannot look up %s: %s", target->host.name,
                           unresolved);
    if (unresolved && rules_block_networks())
        return deny(passage, arena, &query,
                    (struct network_verdict){
                        .reason = "it has no address here that block_networks could be checked on, "
                                  "so it is not passed to the proxy",
                        .remedy = ""});
    if (!resolve_own_addresses(arena, &out->own))
        return ledger_fail(passage, EIO, "cannot list this machine's addresses: %m");
    if (out->addresses.count)
        verdict = judge_addresses(arena, query, out);
    if (!verdict.protocols)
        return deny(passage, arena, &query, verdict);
    if (arena->failed)
        return ledger_fail(passage, ENOMEM, "the network gate is out of memory");
    out->target.protocols = verdict.protocols;
    if (gate.audit.fd < 0)
        return 0;
    hutch_denial named = network_denial(arena, &query, verdict);
    if (!audit_verdict(&gate.audit, passage->call, named.operation, named.target, verdict.reason,
                       NULL))
        return ledger_fail(passage, EIO,
                           "cannot write the audit log, so the network is closed: %m");
    return 0;
}

bool route_admits(struct passage *passage, const struct route *route, enum protocol protocol,
                  const struct host *host, const char *path) {
    SCRATCH_ARENA(arena);
    struct network_query query = {
        .target = {protocol, *host, route->target.port},
        .address = route->addresses.at,
        .own = &route->own,
        .path = path,
    };
    /* A rule for any TCP does not care which site is asked for. */
    struct network_verdict verdict = route->target.protocols & PROTOCOL_OTHER
                                         ? rules_judge_url(&arena, &query)
                                         : rules_judge(&arena, &query);
    /* Whatever name the guest gives, the server may have only one site. */
    if (verdict.protocols && path) {
        query.target.host = route->target.host;
        verdict = rules_judge_url(&arena, &query);
    }
    return verdict.protocols || !deny(passage, &arena, &query, verdict);
}
