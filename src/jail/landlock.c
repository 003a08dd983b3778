#include "jail/landlock.h"

#include <linux/landlock.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/scope.h"

#define FS(right) LANDLOCK_ACCESS_FS_##right
/* Newer than Debian 12's headers. */
#define FS_TRUNCATE (UINT64_C(1) << 14)
#define FS_RESOLVE_UNIX (UINT64_C(1) << 16)

static uint64_t known_rights(int abi) {
    return ((FS(REFER) << 1) - 1) | (abi >= 3 ? FS_TRUNCATE : 0) |
           (abi >= LANDLOCK_SOCKETS_ABI ? FS_RESOLVE_UNIX : 0);
}

enum { NET_ABI = 4, BIND_AND_CONNECT = 3, SCOPE_SOCKETS_AND_SIGNALS = 3 };

/* An older kernel takes the longer struct as long as what it does not know is zero. */
static int create_wide(uint64_t files, uint64_t network, uint64_t scopes) {
    uint64_t attributes[] = {files, network, scopes};
    return (int)syscall(SYS_landlock_create_ruleset, attributes, sizeof attributes, 0);
}

static int create(uint64_t files) {
    return create_wide(files, 0, 0);
}

static uint64_t known_scopes(int abi) {
    return abi >= LANDLOCK_SCOPES_ABI ? SCOPE_SOCKETS_AND_SIGNALS : 0;
}

static bool add_rule(int ruleset, int fd, uint64_t rights) {
    struct landlock_path_beneath_attr rule = {.allowed_access = rights, .parent_fd = fd};
    return syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

int landlock_abi(void) {
    return (int)syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

int landlock_closed_ruleset(int abi) {
    return create(known_rights(abi));
}

int landlock_scoped_ruleset(int abi) {
    return create_wide(known_rights(abi), 0, known_scopes(abi));
}

int landlock_sealed_ruleset(int abi) {
    return create_wide(known_rights(abi), abi >= NET_ABI ? BIND_AND_CONNECT : 0, known_scopes(abi));
}

/* No folder gets the right to sockets: those that guests make themselves need none. */
bool landlock_allow(int ruleset, int abi, int fd, mode_t type, enum landlock_access access) {
    uint64_t rights = FS(READ_DIR);
    if (access == LANDLOCK_REMOVE_FOLDERS)
        rights = FS(REMOVE_DIR);
    else if (access == LANDLOCK_READ)
        rights |= FS(READ_FILE) | FS(EXECUTE);
    else if (access == LANDLOCK_WRITE)
        rights = ~(FS(MAKE_CHAR) | FS(MAKE_BLOCK) | FS_RESOLVE_UNIX);
    if (S_ISSOCK(type))
        rights = FS_RESOLVE_UNIX;
    else if (!S_ISDIR(type))
        rights &= FS(READ_FILE) | FS(WRITE_FILE) | FS(EXECUTE) | FS_TRUNCATE;
    rights &= known_rights(abi);
    return !rights || add_rule(ruleset, fd, rights);
}

/* Every ruleset restricts moves between folders, so that right alone is handled, and granted. */
int landlock_dividing_ruleset(int root) {
    SCOPED(drop_fd) int ruleset = create(FS(REFER));
    return ruleset >= 0 && add_rule(ruleset, root, FS(REFER)) ? take_fd(&ruleset) : -1;
}

int landlock_read_only_ruleset(int abi) {
    return create(known_rights(abi) &
                  ~(FS(READ_FILE) | FS(READ_DIR) | FS(EXECUTE) | FS_RESOLVE_UNIX));
}

bool landlock_enter(int ruleset) {
    return syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}
