#include "survey/own_root.h"

#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/scope.h"
#include "policy/view.h"

/* The first is on a disk, where files need not be counted as memory. */
const char *const own_root_places[] = {"/var/tmp", "/tmp", NULL};

const char *own_root_parent(struct arena *arena, const char *place) {
    return arena_format(arena, "%s/hutch-%u", place, geteuid());
}

/* Another user may have taken the name. */
static bool is_private_folder(const char *path) {
    struct stat info;
    if (lstat(path, &info) < 0 &&
        ((mkdir(path, 0700) < 0 && errno != EEXIST) || lstat(path, &info) < 0))
        return false;
    errno = EEXIST;
    return info.st_uid == geteuid() && (info.st_mode & (S_IFMT | 0777)) == (S_IFDIR | 0700);
}

hutch_status own_root_choose(struct arena *arena, const char **out, hutch_error *err) {
    uint64_t chance;
    if (getrandom(&chance, sizeof chance, 0) < 0)
        return error_set(err, HUTCH_SYSTEM, "cannot name the sandbox's folder: %m");
    for (const char *const *place = own_root_places; *place; place++) {
        const char *parent = own_root_parent(arena, file_resolve(arena, "/", *place, NULL));
        *out = arena_format(arena, "%s/%0*" PRIx64, parent, OWN_ROOT_DIGITS,
                            chance >> (64 - 4 * OWN_ROOT_DIGITS));
        errno = ENAMETOOLONG;
        if (strlen(*out) < OWN_ROOT_SIZE && is_private_folder(parent))
            return arena->failed ? error_no_memory(err) : HUTCH_OK;
    }
    return error_set(
        err, HUTCH_SYSTEM,
        "cannot make %s or its like in /var/tmp: %m; one of them must be writable, and "
        "yours alone",
        own_root_parent(arena, "/tmp"));
}
