/* Opens a guest's TLS, so that its requests can be checked like plain ones. */
#pragma once

#include "gate/gate.h"
#include "gate/relay.h"

/* Reads the host's trusted certificates, which the first inspect_begin then need not. */
void inspect_prepare(void);
/* Shakes hands with a server that must prove to be `site`. Returns why it failed, or NULL. */
const char *inspect_meet_server(struct link *server, const struct host *site);
/* Shakes hands with the server, which must prove to be `site`, and then with the guest, whose hello
 * is the relay's opening. Tells the ledger if it fails. relay_free ends both sessions. */
bool inspect_begin(struct passage *passage, struct relay *relay, const struct host *site);
