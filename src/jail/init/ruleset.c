#include "jail/init/ruleset.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/scope.h"
#include "jail/init/init.h"

void ruleset_allow(int ruleset, int fd, mode_t type, enum landlock_access access) {
    must(fd < 0 || landlock_allow(ruleset, init.landlock_abi, fd, type, access) ? 0 : -1,
         "add a Landlock rule");
}

void ruleset_allow_path(int ruleset, const char *path, mode_t type, enum landlock_access access) {
    SCOPED(drop_fd) int fd = file_open(AT_FDCWD, path, O_PATH, RESOLVE_NO_SYMLINKS);
    ruleset_allow(ruleset, must_not_run_out(fd, "add a Landlock rule"), type, access);
}

void ruleset_allow_devices(int ruleset) {
    for (const char *const *device = view_devices; *device; device++)
        ruleset_allow_path(ruleset, *device, S_IFCHR, LANDLOCK_WRITE);
}
