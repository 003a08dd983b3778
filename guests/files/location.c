#include "location.h"

#include <errno.h>
#include <stdlib.h>

#include "base/path.h"
#include "call.h"
#include "source.h"

const char *location_work_dir(void) {
    static const char *work_dir;
    if (!work_dir) {
        const char *given = getenv("PWD");
        work_dir = path_tidy(&call_arena, given ? given : "/");
    }
    return work_dir;
}

const char *location_expand_home(const char *given) {
    return path_expand_home(&call_arena, getenv("HOME"), given);
}

const char *location_from_root(const char *absolute) {
    absolute += strspn(absolute, "/");
    return *absolute ? absolute : ".";
}

static int look_at(const char *absolute, __wasi_filestat_t *status) {
    return __wasi_path_filestat_get(ROOT_FD, __WASI_LOOKUPFLAGS_SYMLINK_FOLLOW,
                                    location_from_root(absolute), status);
}

bool location_exists(const char *absolute) {
    return look_at(absolute, &(__wasi_filestat_t){0}) == 0;
}

static struct location locate(const char *given) {
    struct location found = {.path = path_join(&call_arena, location_work_dir(), given)};
    found.tidy = path_tidy(&call_arena, found.path);
    const char *inside = path_below(location_work_dir(), found.tidy);
    found.shown = !inside ? found.tidy : *inside ? inside : ".";
    found.error = look_at(found.path, &found.status);
    return found;
}

/* Models write /src/main.c for the work dir's src/main.c. */
struct location location_find(const char *given) {
    struct location found = locate(location_expand_home(given));
    if (*given != '/' || found.error != ENOENT || *found.shown != '/')
        return found;
    const char *first = arena_slice(&call_arena, found.tidy, 1 + strcspn(found.tidy + 1, "/"));
    if (locate(first + 1).error)
        return found;
    struct location inside = locate(found.tidy + 1);
    /* A new /tmp/notes belongs in /tmp, even if the work dir has a tmp too. */
    return inside.error && location_exists(first) ? found : inside;
}

static const char *reason_for(int error) {
    switch (error) {
    case ENOENT:
        return arena_format(&call_arena, "it does not exist in the sandbox, whose work dir is %s",
                            location_work_dir());
    case EACCES:
    case EPERM:
        return "permission denied, by its mode or because the sandbox's policy hides it";
    case EROFS:
    case EBUSY:
        return "the sandbox's policy makes that place read-only";
    case ENOTCAPABLE:
        return "it leads out of what the sandbox grants";
    case ELOOP:
        return "its symbolic links form a loop";
    case EISDIR:
        return "it is a directory; glob lists the files in one";
    case ENOTDIR:
        return "a part of that path is a file, not a directory";
    case EMLINK:
        return "it has other hard links, and a new file would lack its owner or attributes; remove "
               "it first, or change it with bash";
    case ENOSPC:
    case EDQUOT:
        return "the disk is full; nothing was changed";
    case EFBIG:
        return arena_format(&call_arena, "it is over this tool's %d MiB, or over --max-file-size",
                            MAX_HELD_MIB);
    case ENOMEM:
        return "it does not fit in memory; raise --max-memory";
    case ENODEV:
        return "it is a device, pipe or socket, not a regular file";
    default:
        return strerror(error);
    }
}

void location_fail(const struct location *location, const char *verb, int error) {
    reply.length = 0;
    reply_fail("Cannot %s %s: %s.", verb, location->shown, reason_for(error));
}

void location_require_file(const struct location *location, const char *verb) {
    if (location->error)
        location_fail(location, verb, location->error);
    if (location->status.filetype != __WASI_FILETYPE_REGULAR_FILE)
        location_fail(location, verb,
                      location->status.filetype == __WASI_FILETYPE_DIRECTORY ? EISDIR : ENODEV);
}
