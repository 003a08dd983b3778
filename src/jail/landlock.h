/* Landlock rulesets. Failures leave their cause in errno. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum {
    LANDLOCK_OLDEST_ABI = 2,  /* The first lets no file move between folders. */
    LANDLOCK_SCOPES_ABI = 6,  /* From here, it can keep signals and abstract sockets inside. */
    LANDLOCK_SOCKETS_ABI = 9, /* From here, the host's unix sockets need a rule. */
};

enum landlock_access { LANDLOCK_LIST, LANDLOCK_READ, LANDLOCK_WRITE, LANDLOCK_REMOVE_FOLDERS };

/* The running kernel's ABI, or a negative number if it has no Landlock. */
int landlock_abi(void);
/* A ruleset that refuses all access to files. */
int landlock_closed_ruleset(int abi);
/* As far as the kernel can, the first of these also refuses signals and abstract sockets outside
 * its domain, and the second TCP besides. */
int landlock_scoped_ruleset(int abi);
int landlock_sealed_ruleset(int abi);
/* Opens up `fd` and all that is under it. `type` is its S_IFMT bits. */
bool landlock_allow(int ruleset, int abi, int fd, mode_t type, enum landlock_access access);
/* A ruleset that refuses nothing under `root`. Processes that enter it separately are in sibling
 * domains, and so can neither trace each other nor open each other's descriptors. */
int landlock_dividing_ruleset(int root);
/* A ruleset that refuses every change to files, and nothing else. */
int landlock_read_only_ruleset(int abi);
bool landlock_enter(int ruleset);
