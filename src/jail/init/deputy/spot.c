#include "jail/init/deputy/spot.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "jail/init/census.h"
#include "jail/init/deputy/access.h"
#include "jail/init/init.h"

#define STAYS_BELOW (RESOLVE_BENEATH | RESOLVE_IN_ROOT)

struct walk {
    const struct plea *plea;
    const struct way *way;
    struct spot *spot;
    int start;
    int depth, links;
    char *rest; /* What is still to be walked. It ends `texts`, and links are put in front of it. */
    char texts[2 * PATH_MAX];
};

void spot_close(struct spot *spot) {
    drop_fd(&spot->folder);
    drop_fd(&spot->file);
}

int way_read(const struct plea *plea, uint64_t start, uint64_t address, bool may_be_empty,
             struct way *out) {
    out->start = (int)start;
    out->resolve = 0;
    out->follows = false;
    *out->text = '\0';
    if ((address || !may_be_empty) &&
        !tracee_read_text(&plea->call, address, out->text, sizeof out->text))
        return errno == ENAMETOOLONG ? errno : EFAULT;
    return *out->text || may_be_empty ? 0 : ENOENT;
}

static int name_path(struct spot *spot, int fd, const char *name) {
    ssize_t size = readlinkat(init.proc, own_fd_link(fd).text, spot->path, PATH_MAX);
    if (size < 0 || size == PATH_MAX || strlen(name) > NAME_MAX)
        return ENAMETOOLONG;
    char *end = spot->path + size;
    if (*name && size > 1)
        *end++ = '/';
    stpcpy(end, name);
    spot->name = *name ? end : ".";
    return 0;
}

static int take_file(struct spot *spot, int file) {
    drop_fd(&spot->file);
    spot->file = file;
    spot->info.st_mode = 0;
    return errno_if(file < 0 || fstat(file, &spot->info) < 0);
}

static int put_in_front(struct walk *walk, const char *text, size_t length) {
    if (length > (size_t)(walk->rest - walk->texts))
        return ENAMETOOLONG;
    walk->rest = memcpy(walk->rest - length, text, length);
    return 0;
}

static int go_to_root(struct walk *walk) {
    if (walk->way->resolve & RESOLVE_BENEATH)
        return EXDEV;
    drop_fd(&walk->spot->folder);
    walk->depth = 0;
    walk->spot->folder =
        fcntl(walk->way->resolve & RESOLVE_IN_ROOT ? walk->start : init.root, F_DUPFD_CLOEXEC, 0);
    /* The host's /dev/shm is everyone's, and programs do no more there than the deputy sees. */
    if (!*init.limits.own_root || !path_below("/dev/shm", walk->rest) ||
        access_grant_at(walk->rest))
        return 0;
    return put_in_front(walk, init.limits.own_root, strlen(init.limits.own_root));
}

/* A link such as /proc/PID/fd/1 leads to a file, whatever its text says. Init could follow those of
 * every call, and a guest only its own call's. */
static int follow_link_in_proc(struct walk *walk, const char *name, pid_t owner) {
    struct spot *spot = walk->spot;
    if (walk->way->resolve)
        return ELOOP;
    if (owner == walk->plea->runner->pid ? owner != (pid_t)walk->plea->call.pid
                                         : census_top_of(owner) != walk->plea->runner->pid)
        return EACCES;
    CHECK(take_file(spot, openat(spot->folder, name, O_PATH | O_CLOEXEC)));
    drop_fd(&spot->folder);
    return 0;
}

/* Leaves the link's text in front of the rest; or, for one of /proc's, its file in the spot. */
static int follow_link(struct walk *walk, const char *name) {
    struct spot *spot = walk->spot;
    if (++walk->links > MAX_LINKS_IN_PATH || walk->way->resolve & RESOLVE_NO_SYMLINKS)
        return ELOOP;
    char text[PATH_MAX];
    CHECK(name_path(spot, spot->folder, name));
    const char *in_proc = path_below("/proc", spot->path);
    pid_t owner = in_proc ? (pid_t)strtol(in_proc, NULL, 10) : 0,
          thread = (pid_t)walk->plea->call.pid;
    if (owner)
        return follow_link_in_proc(walk, name, owner);
    ssize_t size;
    if (in_proc && text_equal(in_proc, "self"))
        size = sprintf(text, "%d", tracee_process(&walk->plea->call));
    else if (in_proc && text_equal(in_proc, "thread-self"))
        size = sprintf(text, "%d/task/%d", tracee_process(&walk->plea->call), thread);
    else if ((size = readlinkat(spot->file, "", text, sizeof text)) <= 0)
        return ENOENT;
    drop_fd(&spot->file);
    CHECK(put_in_front(walk, text, (size_t)size));
    return *text == '/' ? go_to_root(walk) : 0;
}

/* Opens the next name in the spot's folder. */
static int step(struct walk *walk, const char *name) {
    if (walk->spot->folder < 0)
        return EMFILE;
    if (text_equal(name, "..") && !walk->depth && walk->way->resolve & STAYS_BELOW) {
        if (walk->way->resolve & RESOLVE_BENEATH)
            return EXDEV;
        name = ".";
    }
    CHECK(take_file(walk->spot, openat(walk->spot->folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC)));
    if (!S_ISLNK(walk->spot->info.st_mode))
        walk->depth += text_equal(name, "..") ? -1 : !text_equal(name, ".");
    return 0;
}

/* Most paths hold no link, and the kernel walks those in one call. */
static void skip_plain_folders(struct walk *walk) {
    char *rest = walk->rest + strspn(walk->rest, "/"), *last = rest + strlen(rest);
    while (last > rest && last[-1] == '/')
        last--;
    last = memrchr(rest, '/', (size_t)(last - rest));
    if (!last || strstr(rest, "./") || strstr(rest, "//"))
        return;
    *last = '\0';
    int folder = file_open(walk->spot->folder, rest, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    *last = '/';
    if (folder < 0)
        return;
    for (; rest <= last; rest++)
        walk->depth += *rest == '/';
    drop_fd(&walk->spot->folder);
    walk->spot->folder = folder;
    walk->rest = last;
}

static int arrive(struct spot *spot, const char *name) {
    if (spot->file >= 0 && spot->wants_folder && !S_ISDIR(spot->info.st_mode))
        return ENOTDIR;
    if (spot->folder >= 0 && !text_equal(name, ".") && !text_equal(name, ".."))
        return name_path(spot, spot->folder, name);
    drop_fd(&spot->folder);
    return name_path(spot, spot->file, "");
}

static int walk_on(struct walk *walk) {
    struct spot *spot = walk->spot;
    for (;;) {
        char name[NAME_MAX + 1] = ".";
        walk->rest += strspn(walk->rest, "/");
        size_t length = strcspn(walk->rest, "/");
        if (length > NAME_MAX)
            return ENAMETOOLONG;
        if (length)
            *(char *)mempcpy(name, walk->rest, length) = '\0';
        walk->rest += length;
        bool is_last = !walk->rest[strspn(walk->rest, "/")];
        spot->wants_folder = *walk->rest == '/';
        int error = step(walk, name);
        if (error)
            return error == ENOENT && is_last ? arrive(spot, name) : error;
        if (S_ISLNK(spot->info.st_mode) && (!is_last || walk->way->follows)) {
            CHECK(follow_link(walk, name));
            if (spot->file < 0)
                continue;
        }
        if (is_last)
            return arrive(spot, name);
        drop_fd(&spot->folder);
        spot->folder = take_fd(&spot->file);
    }
}

int spot_find(const struct plea *plea, const struct way *way, struct spot *out) {
    bool needs_start = *way->text != '/' || way->resolve & STAYS_BELOW;
    SCOPED(drop_fd) int start = needs_start ? tracee_open_fd(&plea->call, way->start) : -1;
    if (needs_start && start < 0)
        return EBADF;
    out->wants_folder = false;
    if (!*way->text) {
        CHECK(take_file(out, take_fd(&start)));
        return arrive(out, ".");
    }
    struct walk walk;
    walk.plea = plea;
    walk.way = way;
    walk.spot = out;
    walk.start = start;
    walk.depth = walk.links = 0;
    walk.rest = walk.texts + sizeof walk.texts;
    put_in_front(&walk, way->text, strlen(way->text) + 1);
    if (*way->text == '/')
        CHECK(go_to_root(&walk));
    else
        out->folder = way->resolve ? fcntl(start, F_DUPFD_CLOEXEC, 0) : take_fd(&start);
    skip_plain_folders(&walk);
    return walk_on(&walk);
}

int spot_find_existing(const struct plea *plea, uint64_t start, uint64_t address, uint64_t flags,
                       struct spot *out) {
    struct way way;
    CHECK(way_read(plea, start, address, flags & AT_EMPTY_PATH || (!address && (int)start >= 0),
                   &way));
    way.follows =
        !(flags & AT_SYMLINK_NOFOLLOW) || (*way.text && way.text[strlen(way.text) - 1] == '/');
    CHECK(spot_find(plea, &way, out));
    return out->file < 0 ? ENOENT : 0;
}

int spot_find_name(const struct plea *plea, uint64_t start, uint64_t address, struct spot *out) {
    struct way way;
    CHECK(way_read(plea, start, address, false, &way));
    return spot_find(plea, &way, out);
}
