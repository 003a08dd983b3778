/* Serves guests' connect and send calls. The jail has no route out, so whatever the kernel is left
 * to do is safe; what a rule allows is joined to the gate. */
#pragma once

#include <linux/seccomp.h>

#include "base/message.h"
#include "jail/init/calls.h"
#include "policy/address.h"

/* Takes a MESSAGE_NETWORK: the patterns that are allowed now, and the gate's socket if it is new.
 */
void network_configure(struct message *message);
bool network_allows_datagrams(void);
/* For /etc/hosts: the names that the rules give in full. */
const char *network_hosts_lines(struct arena *arena);
void network_answer(struct runner *runner, const struct seccomp_notif *call);
/* For the deputy, which has a copy of the guest's TCP socket; this may take it. Returns an answer
 * for tracee_answer: TRACEE_CONTINUE for a port of the loopback that no rule opens. */
int network_connect(struct runner *runner, const struct seccomp_notif *call, int *guest,
                    const struct address *address, uint16_t port);
/* Takes a worker's MESSAGE_WEB. */
void network_pass_web(struct runner *runner, const struct message *message);

/* A descriptor that is readable when network_serve has work, or -1. */
int network_events(void);
void network_serve(void);
/* Lets go of guests that have waited long enough, and returns when to look again. */
uint64_t network_tick(void);
