/* Opens files for guests: all that they write, and what they may read though Landlock cannot say
 * so. */
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "jail/init/deputy/access.h"
#include "jail/init/deputy/proc.h"
#include "jail/init/deputy/terminals.h"
#include "jail/init/init.h"
#include "jail/init/network.h"
#include "jail/init/own_folders.h"

#define HOSTS "/etc/hosts"
#define NAMELESS (O_TMPFILE & ~O_DIRECTORY)

struct opening {
    struct way way;
    int flags;
    mode_t mode;
};

static bool only_reads(int flags) {
    return !(flags & (O_ACCMODE | O_CREAT | O_TRUNC | NAMELESS));
}

/* Landlock judges it again, whatever its path has become. It misses an open for ioctls alone and,
 * before Linux 6.2, a truncation that asks for no right to write. */
static int leave_to_landlock(int flags) {
    int access = flags & (O_WRONLY | O_RDWR);
    return access == (O_WRONLY | O_RDWR) || (flags & O_TRUNC && access == O_RDONLY)
               ? EACCES
               : TRACEE_CONTINUE;
}

static int give(const struct plea *plea, int *fd, int flags) {
    if (*fd < 0 || (!(flags & O_NONBLOCK) && fcntl(*fd, F_SETFL, flags) < 0))
        return errno;
    return tracee_give(plea->runner->listener, plea->call.id, fd, flags & O_CLOEXEC);
}

static int reopen(const struct spot *spot, int flags) {
    return openat(init.proc, own_fd_link(spot->file).text,
                  (flags & ~(O_CREAT | O_NOFOLLOW)) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static bool has_had_writer(int fifo) {
    int ends[2];
    if (poll(&(struct pollfd){fifo, POLLIN, 0}, 1, 0) > 0 || pipe2(ends, O_CLOEXEC) < 0)
        return true;
    bool found = tee(fifo, ends[1], 1, SPLICE_F_NONBLOCK) != 0;
    close(ends[0]);
    close(ends[1]);
    return found;
}

/* Opening a FIFO waits for its other end, which init must not. */
static int open_existing(struct plea *plea, const struct spot *spot, int flags) {
    bool waits = S_ISFIFO(spot->info.st_mode) && !(flags & O_NONBLOCK);
    if (plea->held < 0)
        plea->held = reopen(spot, flags);
    if (waits &&
        (plea->held < 0 ? errno == ENXIO : only_reads(flags) && !has_had_writer(plea->held)))
        return PLEA_TRY_AGAIN;
    return give(plea, &plea->held, flags);
}

static int create(const struct plea *plea, int folder, const char *name,
                  const struct opening *opening) {
    umask(tracee_umask(&plea->call));
    SCOPED(drop_fd) int file =
        openat(folder, name, opening->flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
               opening->mode & ~(S_ISUID | S_ISGID));
    return give(plea, &file, opening->flags);
}

static int create_nameless(const struct plea *plea, const struct spot *spot,
                           const struct opening *opening) {
    /* libc's tmpfile() goes there whatever TMPDIR says. */
    if (text_equal(spot->path, "/tmp") && access_at(spot->path) == ACCESS_NONE) {
        SCOPED(drop_fd) int file = own_nameless_file();
        return give(plea, &file, opening->flags & ~O_TMPFILE);
    }
    CHECK(access_to_change_file(plea, spot));
    return create(plea, spot->file, ".", opening);
}

static int open_device(struct plea *plea, const struct spot *spot, int flags) {
    if (text_equal(spot->path, "/dev/ptmx") || text_equal(spot->path, "/dev/pts/ptmx")) {
        plea->held = open("/dev/ptmx", flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0);
        if (plea->held >= 0)
            terminals_adopt(plea->held);
        return give(plea, &plea->held, flags);
    }
    return terminals_have(&spot->info) ? open_existing(plea, spot, flags)
                                       : leave_to_landlock(flags);
}

static int refusal_to_read(const struct plea *plea, const struct spot *spot) {
    const char *in_proc = path_below("/proc", spot->path);
    if (in_proc)
        return proc_is_readable(plea, in_proc) ? 0 : ENOENT;
    enum access access = access_at(spot->path);
    if (access >= ACCESS_READ || (access == ACCESS_NONE && init_has_own_root()))
        return 0;
    /* Programs put up with a missing file more often than with one that they may not read. */
    return access == ACCESS_HIDDEN || S_ISDIR(spot->info.st_mode) ? EACCES : ENOENT;
}

static int open_spot(struct plea *plea, const struct spot *spot, const struct opening *opening) {
    int flags = opening->flags;
    if (spot->file < 0) {
        if (!(flags & O_CREAT) || path_below("/proc", spot->path))
            return ENOENT;
        if (spot->wants_folder)
            return EISDIR;
        CHECK(access_to_change_name(plea, spot));
        return create(plea, spot->folder, spot->name, opening);
    }
    if (flags & O_CREAT && (flags & O_EXCL || S_ISDIR(spot->info.st_mode)))
        return flags & O_EXCL ? EEXIST : EISDIR;
    if (S_ISLNK(spot->info.st_mode))
        return flags & O_DIRECTORY ? ENOTDIR : ELOOP;
    if (flags & NAMELESS)
        return create_nameless(plea, spot, opening);
    if (S_ISCHR(spot->info.st_mode) || S_ISBLK(spot->info.st_mode))
        return open_device(plea, spot, flags);
    /* A pipe or a memfd, by way of /proc. */
    if (*spot->path != '/' || (spot->folder < 0 && text_starts(spot->path, "/memfd:")))
        return leave_to_landlock(flags);
    CHECK(only_reads(flags & ~O_CREAT) ? refusal_to_read(plea, spot)
                                       : access_to_change_file(plea, spot));
    return open_existing(plea, spot, flags);
}

/* The files that a root of its own would hold in /etc. */
static const struct made_file *made_file_at(const char *path) {
    if (!text_starts(path, "/etc/") || (init_has_own_root() && !text_equal(path, HOSTS)))
        return NULL;
    FOR_EACH (file, init.plan.made)
        if (text_equal(file->path, path))
            return access_grant_at(path) ? NULL : file;
    return NULL;
}

static int give_made(const struct plea *plea, const struct made_file *made, int flags) {
    SCRATCH_ARENA(arena);
    /* musl asks for names only by UDP, but reads this file first. */
    const char *text =
        arena_format(&arena, "%s%s", made->content,
                     text_equal(made->path, HOSTS) ? network_hosts_lines(&arena) : "");
    SCOPED(drop_fd) int file = memfd_create("hutch", MFD_CLOEXEC);
    if (file < 0 || pwrite(file, text, strlen(text), 0) < 0)
        return errno;
    return give(plea, &file, flags);
}

/* Spares the walk for most reads. A mistake here costs a guest no more than another errno. */
static bool is_plainly_granted(const struct plea *plea, const struct way *way) {
    if (plea->runner->spec.kind != RUNNER_NATIVE)
        return true;
    if (*way->text != '/')
        return way->start == AT_FDCWD && !proc_may_hold(way->text);
    return text_starts(way->text, "/lib") || access_grant_at(way->text) || access_is_own(way->text);
}

static int open_file(struct plea *plea, struct opening *opening) {
    int flags = opening->flags;
    struct way *way = &opening->way;
    bool is_runner =
        (pid_t)plea->call.pid == plea->runner->pid && plea->runner->spec.kind == RUNNER_NATIVE;
    const struct made_file *made = only_reads(flags) ? made_file_at(way->text) : NULL;
    if (is_runner || flags & O_PATH ||
        (only_reads(flags) && !made && !init.hides_files && is_plainly_granted(plea, way)))
        return TRACEE_CONTINUE;
    if (made && !made->is_link)
        return give_made(plea, made, flags);
    if (made && *made->content == '/')
        stpcpy(way->text, made->content);
    way->follows = (flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL) &&
                   (!(flags & O_NOFOLLOW) || way->text[strlen(way->text) - 1] == '/');
    SPOT(spot);
    CHECK(spot_find(plea, way, &spot));
    return open_spot(plea, &spot, opening);
}

PLEA_HANDLER(open) {
    struct opening opening;
    opening.flags = (int)plea->args[2];
    opening.mode = (mode_t)plea->args[3];
    int error = way_read(plea, plea->args[0], plea->args[1], false, &opening.way);
    /* A program that its user may run but not read cannot be read from here. */
    if (error)
        return error == EFAULT ? leave_to_landlock(opening.flags) : error;
    return open_file(plea, &opening);
}

PLEA_HANDLER(open_how) {
    struct open_how how;
    struct opening opening;
    if (plea->args[3] < sizeof how || !tracee_read(&plea->call, plea->args[2], &how, sizeof how))
        return EINVAL;
    opening.flags = (int)how.flags;
    opening.mode = (mode_t)how.mode;
    CHECK(way_read(plea, plea->args[0], plea->args[1], false, &opening.way));
    opening.way.resolve = (unsigned)how.resolve;
    return open_file(plea, &opening);
}

/* Landlock has no say in these, and installers choose their place by the answer. */
PLEA_HANDLER(check) {
    bool writes = plea->args[2] & W_OK;
    struct way way;
    SPOT(spot);
    if (way_read(plea, plea->args[0], plea->args[1], false, &way) ||
        (!writes &&
         (made_file_at(way.text) || (!init.hides_files && is_plainly_granted(plea, &way)))))
        return TRACEE_CONTINUE;
    way.follows = true;
    if (spot_find(plea, &way, &spot) || spot.file < 0 || *spot.path != '/' ||
        S_ISCHR(spot.info.st_mode))
        return TRACEE_CONTINUE;
    if (writes && access_at(spot.path) < ACCESS_PINNED)
        return EROFS;
    CHECK(refusal_to_read(plea, &spot));
    return errno_if(faccessat(init.proc, own_fd_link(spot.file).text, (int)plea->args[2], 0) < 0);
}
