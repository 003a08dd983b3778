/* The supervisor's handle on hutch-gate. */
#pragma once

#include <stdatomic.h>

#include "audit/audit.h"
#include "base/message.h"
#include "gate/protocol.h"
#include "policy/network.h"

struct gateway {
    /* The first three are what it starts with. */
    struct network_settings settings;
    text_list secret_values;
    text_list env;        /* The caller's variables that the gate needs, and then NULL. */
    int control, process; /* Its socket and its pidfd. */
    int jail_end;         /* The socket for init, until that has been given it. */
    atomic_bool has_started;
};

#define GATEWAY_NONE ((struct gateway){.control = -1, .process = -1, .jail_end = -1})

text_list gateway_variables(struct arena *arena);
hutch_status gateway_start(struct gateway *gateway, const char *program_dir,
                           const struct audit_log *audit, hutch_error *err);
/* Returns false if the gate does not answer. `listeners` is NULL, or ends with -1. */
bool gateway_ask(const struct gateway *gateway, enum gate_message type, const void *body,
                 size_t size, const int *listeners, struct message *answer);
bool gateway_has_died(const struct gateway *gateway);
/* Waits until the gate has passed on the guests' last bytes. */
void gateway_stop(struct gateway *gateway, bool is_owner);
