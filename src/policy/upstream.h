/* What the host's variables say about the way out: its proxies, and whom it trusts. */
#pragma once

#include "policy/target.h"

#define UPSTREAM_TRUST_DIR "SSL_CERT_DIR"

/* Both end with NULL. The second names files or folders of certificates, the most general first
 * and the one folder last. */
extern const char *const upstream_proxy_variables[], *const upstream_trust_variables[];

/* The first file of certificates that is named, or NULL. */
const char *upstream_trust_file(char *const *env);
/* The URL of the proxy for `target`, or NULL to go straight there. `env` ends with NULL. */
const char *upstream_proxy_for(const struct target *target, char *const *env);
/* What a target that allows several protocols is most likely spoken to in. */
enum protocol upstream_likely_protocol(const struct target *target);
