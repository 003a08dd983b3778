#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/look.h"
#include "base/path.h"
#include "base/platform.h"
#include "base/scope.h"
#include "base/text.h"

enum { OPEN_ATTEMPTS = 64 };

int file_open(int dir, const char *path, int flags, unsigned resolve) {
    struct open_how how = {
        .flags = (unsigned)(flags | O_CLOEXEC),
        .mode = flags & O_CREAT ? 0666 : 0,
        .resolve = resolve,
    };
    /* The kernel gives up on a confined ".." whenever any rename or mount races with it. */
    for (int attempt = 1;; attempt++) {
        int fd = (int)syscall(SYS_openat2, dir, path, &how, sizeof how);
        if (fd >= 0 || errno != EAGAIN || attempt == OPEN_ATTEMPTS)
            return fd;
    }
}

bool file_read_all(int fd, struct buffer *into) {
    for (;;) {
        if (!buffer_reserve(into, into->length < into->limit))
            return false;
        /* At the limit this reads into the place of the NUL, to learn whether more follows. */
        size_t room = into->capacity - into->length - 1;
        ssize_t got = read(fd, into->data + into->length, room ? room : 1);
        if (got == 0) {
            into->data[into->length] = '\0';
            return true;
        }
        if (got > 0 && (size_t)got > into->limit - into->length)
            errno = EFBIG;
        else if (got > 0) {
            into->length += (size_t)got;
            continue;
        }
        if (errno != EINTR)
            return false;
    }
}

char *file_read_regular(struct arena *arena, int fd, size_t max_size, size_t *size) {
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0)
        return NULL;
    errno = S_ISREG(info.st_mode) ? EFBIG : EINVAL;
    if (!S_ISREG(info.st_mode) || (size_t)info.st_size > max_size)
        return NULL;
    char *text = arena_take(arena, (size_t)info.st_size + 1);
    ssize_t got = text ? read(fd, text, (size_t)info.st_size) : -1;
    if (got < 0)
        return NULL;
    *size = (size_t)got;
    text[got] = '\0';
    return text;
}

char *file_read_text(struct arena *arena, const char *path, size_t max_size) {
    SCOPED(drop_fd) int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    char *text = file_read_regular(arena, fd, max_size, &(size_t){0});
    if (!text)
        look_failed(arena, path);
    return text;
}

bool file_read_small(int dir, const char *path, char *into, size_t size) {
    SCOPED(drop_fd) int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : read(fd, into, size - 1);
    into[got < 0 ? 0 : got] = '\0';
    return got >= 0;
}

bool file_write_all(int fd, const void *data, size_t size) {
    for (const char *at = data; size;) {
        ssize_t written = write(fd, at, size);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0) {
            at += written;
            size -= (size_t)written;
        }
    }
    return true;
}

bool file_size_is_allowed(uint64_t size) {
    struct rlimit limit;
    errno = EFBIG;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

bool file_print(int dir, const char *path, const char *format, ...) {
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    SCOPED(drop_fd) int fd = openat(dir, path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && file_write_all(fd, text, strlen(text));
}

bool file_make_dirs(int dir, const char *path, mode_t mode) {
    if (mkdirat(dir, path, mode) == 0 || errno == EEXIST)
        return true;
    char part[PATH_MAX];
    if (errno != ENOENT || !*path || strlen(path) >= sizeof part)
        return false;
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        *(char *)mempcpy(part, path, (size_t)(end - path)) = '\0';
        if (mkdirat(dir, part, mode) < 0 && errno != EEXIST)
            return false;
    }
    return true;
}

int file_make_folder(struct arena *arena, int root, const char *path) {
    unsigned confined = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV;
    int folder = file_open(root, path, O_PATH | O_DIRECTORY, confined);
    if (folder >= 0 || errno != ENOENT || !path_has_name(path))
        return folder;
    SCOPED(drop_fd) int parent = file_make_folder(arena, root, path_parent(arena, path));
    if (parent < 0 || mkdirat(parent, path_name(path), 0755) < 0)
        return -1;
    return file_open(parent, path_name(path), O_PATH | O_DIRECTORY, confined);
}

bool file_create(int dir, const char *name, const struct made_file *file) {
    if (file->is_link)
        return symlinkat(file->content, dir, name) == 0;
    SCOPED(drop_fd) int fd =
        openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file->executable ? 0755 : 0644);
    return fd >= 0 && file_write_all(fd, file->content, strlen(file->content));
}

static ssize_t read_link(struct arena *arena, const char *path, char target[PATH_MAX]) {
    ssize_t size = readlink(path, target, PATH_MAX);
    if (size < 0)
        look_failed(arena, path);
    return size;
}

const char *file_read_link(struct arena *arena, const char *path) {
    char target[PATH_MAX];
    ssize_t size = read_link(arena, path, target);
    return size < 0 ? NULL : arena_slice(arena, target, (size_t)size);
}

/* Paths are compared as texts, and macOS takes any letter case for a name. */
static const char *as_spelled_on_disk(struct arena *arena, const char *path) {
    char spelled[PATH_MAX];
    return IS_FOR_MACOS && realpath(path, spelled) ? arena_text(arena, spelled) : path;
}

/* Nothing is below a missing name. Returns what follows the ".." that leaves it again, or NULL. */
static const char *past_missing(const char *path) {
    for (size_t depth = 1; *(path += strspn(path, "/"));) {
        depth += path_below("..", path) ? -1 : !path_below(".", path);
        path += strcspn(path, "/");
        if (!depth)
            return path;
    }
    return NULL;
}

/* A guest may have written the path, so the steps on the way leave nothing in the arena. */
const char *file_resolve(struct arena *arena, const char *from, const char *path,
                         text_list *links) {
    char reached[PATH_MAX], target[PATH_MAX];
    if (snprintf(reached, sizeof reached, "%s", *path == '/' ? "/" : from) >= PATH_MAX)
        return path_tidy(arena, path_join(arena, from, path));
    SCRATCH_ARENA(detours);
    int followed = 0;
    while (*(path += strspn(path, "/"))) {
        SCRATCH_ARENA(step);
        size_t length = strcspn(path, "/");
        const char *name = arena_slice(&step, path, length);
        path += length;
        if (text_equal(name, "."))
            continue;
        bool goes_up = text_equal(name, "..");
        const char *next = goes_up ? path_parent(&step, reached) : path_join(&step, reached, name);
        arena->failed |= step.failed;
        ssize_t size = goes_up ? -1 : read_link(arena, next, target);
        if (size < 0 && !goes_up && errno != EINVAL) {
            const char *rest = past_missing(path);
            if (!rest)
                return *path ? path_tidy(arena, arena_format(arena, "%s%s", next, path))
                             : arena_text(arena, next);
            path = rest;
        } else if (size < 0 || followed++ >= MAX_LINKS_IN_PATH) {
            snprintf(reached, sizeof reached, "%s", as_spelled_on_disk(&step, next));
        } else {
            if (links)
                LIST_ADD(arena, links, arena_text(arena, next));
            path = arena_format(&detours, "%.*s%s", (int)size, target, path);
            arena->failed |= detours.failed;
            if (*path == '/')
                stpcpy(reached, "/");
        }
    }
    return arena_text(arena, reached);
}
