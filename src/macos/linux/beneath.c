/* openat2, by walking a path one name at a time. The kernel follows no link and no "..", so neither
 * can lead out, whatever is renamed meanwhile. */
#include "base/file.h"
#include "base/scope.h"
#include "base/text.h"

enum { MAX_DEPTH = 128 };

struct walk {
    uint64_t resolve;
    int folders[MAX_DEPTH]; /* The way so far. The first is the caller's. */
    size_t depth;
    int links;
    char path[2 * PATH_MAX], *rest;
};

static int fail(int cause) {
    errno = cause;
    return -1;
}

static void go_back_to(struct walk *walk, size_t depth) {
    while (walk->depth > depth)
        drop_fd(&walk->folders[walk->depth--]);
}

static void end_walk(struct walk *walk) {
    go_back_to(walk, 0);
}

static int open_name(const struct walk *walk, const char *name, int flags, mode_t mode) {
    int dir = walk->folders[walk->depth];
    SCOPED(drop_fd) int fd = openat(dir, name, flags | O_NOFOLLOW | O_CLOEXEC, mode);
    struct stat outer, inner;
    if (fd >= 0 && walk->resolve & RESOLVE_NO_XDEV &&
        (fstatat(dir, ".", &outer, 0) < 0 || fstat(fd, &inner) < 0 || outer.st_dev != inner.st_dev))
        return fail(EXDEV);
    return take_fd(&fd);
}

static int enter(struct walk *walk, const char *name) {
    int fd = walk->depth + 1 < MAX_DEPTH ? open_name(walk, name, O_SEARCH, 0) : fail(ENAMETOOLONG);
    if (fd >= 0)
        walk->folders[++walk->depth] = fd;
    return fd;
}

/* `path` takes the place of what has been walked. */
static int go_on_with(struct walk *walk, const char *path, const char *rest) {
    char joined[sizeof walk->path];
    if ((size_t)snprintf(joined, sizeof joined, "%s%s", path, rest) >= sizeof joined)
        return fail(ENAMETOOLONG);
    walk->rest = memcpy(walk->path, joined, strlen(joined) + 1);
    if (*path != '/')
        return *path ? 0 : fail(ENOENT);
    if (walk->resolve & RESOLVE_BENEATH)
        return fail(EXDEV);
    go_back_to(walk, 0);
    return walk->resolve & RESOLVE_IN_ROOT ? 0 : enter(walk, "/");
}

static int go_up(struct walk *walk) {
    if (!(walk->resolve & (RESOLVE_BENEATH | RESOLVE_IN_ROOT)))
        return enter(walk, "..");
    if (walk->depth)
        go_back_to(walk, walk->depth - 1);
    else if (walk->resolve & RESOLVE_BENEATH)
        return fail(EXDEV);
    return 0;
}

/* Returns whether `name` is a link. */
static bool follow(struct walk *walk, const char *name, int *result) {
    char target[PATH_MAX];
    ssize_t size = readlinkat(walk->folders[walk->depth], name, target, sizeof target - 1);
    if (size < 0)
        return false;
    target[size] = '\0';
    bool may = !(walk->resolve & RESOLVE_NO_SYMLINKS) && ++walk->links <= MAX_LINKS_IN_PATH;
    *result = may ? go_on_with(walk, target, walk->rest) : fail(ELOOP);
    return true;
}

int linux_SYS_openat2(int dir, const char *path, const struct open_how *how,
                      __attribute__((unused)) size_t size) {
    SCOPED(end_walk) struct walk walk = {how->resolve, {dir}};
    int flags = (int)how->flags;
    bool follows_last = !(flags & O_NOFOLLOW) && !(flags & O_CREAT && flags & O_EXCL);
    for (int result = go_on_with(&walk, path, ""); result >= 0;) {
        walk.rest += strspn(walk.rest, "/");
        size_t length = strcspn(walk.rest, "/");
        if (!length)
            return open_name(&walk, ".", flags, (mode_t)how->mode);
        char name[PATH_MAX];
        snprintf(name, sizeof name, "%.*s", (int)length, walk.rest);
        walk.rest += length;
        if (text_equal(name, ".."))
            result = go_up(&walk);
        else if (text_equal(name, ".") ||
                 ((*walk.rest || follows_last) && follow(&walk, name, &result)))
            continue;
        else if (*walk.rest)
            result = enter(&walk, name);
        else
            return open_name(&walk, name, flags, (mode_t)how->mode);
    }
    return -1;
}
