/* A sandbox's way to the network, which is closed until a rule or a published port opens it. */
#pragma once

#include <pthread.h>

#include "sandbox/gateway.h"
#include "sandbox/result.h"

struct network {
    pthread_mutex_t lock;
    struct arena arena;
    LIST(struct published_port) published;
    struct gateway gateway;
};

void network_init(struct network *network);
/* Opening takes two steps, before and after the jail is furnished. The first adds to the view and
 * to the policy's variables. */
hutch_status network_prepare(hutch_sandbox *sandbox, const hutch_policy *policy, hutch_error *err);
hutch_status network_open(hutch_sandbox *sandbox, const hutch_policy *policy, hutch_error *err);
void network_leave(hutch_sandbox *sandbox);
void network_close(hutch_sandbox *sandbox);
/* Whether some rule allows a host. */
bool sandbox_has_network(hutch_sandbox *sandbox);
/* Adds the denials and notices of the call that `result` is of. */
void network_explain(hutch_sandbox *sandbox, uint64_t call, struct result *result);
