#include "base/look.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

bool look_failed(struct arena *arena, const char *path) {
    int cause = errno;
    if (!arena->failed && (error_is_shortage(cause) || cause == EIO)) {
        arena->unseen.path = arena_text(arena, path);
        arena->unseen.cause = arena->failed ? 0 : cause;
        arena->failed = true;
    }
    errno = cause;
    return false;
}

bool look_stat(struct arena *arena, const char *path, struct stat *info) {
    return stat(path, info) == 0 || look_failed(arena, path);
}

bool look_lstat(struct arena *arena, const char *path, struct stat *info) {
    return lstat(path, info) == 0 || look_failed(arena, path);
}

bool look_access(struct arena *arena, const char *path, int mode) {
    return access(path, mode) == 0 || look_failed(arena, path);
}

hutch_status look_explain(const struct arena *arena, hutch_error *err) {
    int cause = arena->unseen.cause;
    if (!cause)
        return error_no_memory(err);
    return error_set(err, HUTCH_SYSTEM, "cannot look at %s: %s; %s", arena->unseen.path,
                     strerror(cause), cause == EIO ? "check its disk" : "run fewer at once");
}
