#include "jail/init/place.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "git/layout.h"
#include "jail/init/deputy/access.h"
#include "jail/init/guards.h"
#include "jail/init/guest_time.h"
#include "jail/init/init.h"
#include "jail/init/overlay.h"

enum { MAX_ATTEMPTS = 8 };

void place_close(struct place *place) {
    drop_fd(&place->fd);
}

static bool is_writable_folder(const struct plan_mount *mount) {
    return mount->writable && S_ISDIR(mount->type);
}

/* What is staged is checked when it is applied. */
bool place_is_in(const struct plan_mount *mount) {
    return is_writable_folder(mount) && !overlay_holds(mount->host);
}

bool places_exist(void) {
    FOR_EACH (mount, init.plan.mounts)
        if (place_is_in(mount))
            return true;
    return false;
}

/* Init's power over modes ends where a file has another group, but the owner may change them. What
 * the host has closed stays closed. */
static bool add_rights(int fd, mode_t rights) {
    struct stat info;
    return fstat(fd, &info) == 0 && (info.st_mode & rights) != rights && guest_time_covers(&info) &&
           fchmodat(init.proc, own_fd_link(fd).text, (info.st_mode & 07777) | rights, 0) == 0;
}

static int open_beneath(int folder, const char *path, int flags) {
    return file_open(folder, path, flags | O_NOFOLLOW, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
}

/* Goes one name at a time, and opens up whatever is closed. */
static int open_by_force(int from, const char *path, int flags) {
    SCOPED(drop_fd) int reached = dup(from);
    while (reached >= 0 && *(path += strspn(path, "/"))) {
        char name[NAME_MAX + 1];
        size_t length = strcspn(path, "/");
        snprintf(name, sizeof name, "%.*s", (int)length, path);
        path += length;
        SCOPED(drop_fd) int folder = take_fd(&reached);
        add_rights(folder, S_IXUSR);
        reached = open_beneath(folder, name, O_PATH);
        if (reached >= 0 && !*path) {
            add_rights(reached, flags & O_DIRECTORY ? S_IRUSR | S_IXUSR : S_IRUSR);
            return open_beneath(folder, name, flags);
        }
    }
    return -1;
}

static int open_below(int folder, const char *path, int flags) {
    int fd = open_beneath(folder, path, flags);
    return fd < 0 && errno == EACCES ? open_by_force(folder, path, flags) : fd;
}

static struct place take_place(int fd, const char *host) {
    struct place place = {fd, host};
    if (fd >= 0 && (fstat(fd, &place.info) < 0 || !place.info.st_nlink))
        place_close(&place);
    return place;
}

struct place place_at(const char *host_path) {
    const struct plan_mount *innermost = NULL;
    FOR_EACH (mount, init.plan.mounts)
        if (place_is_in(mount) && path_below(mount->host, host_path) &&
            (!innermost || path_below(innermost->host, mount->host)))
            innermost = mount;
    if (!innermost || !*host_path)
        return NO_PLACE;
    SCRATCH_ARENA(arena);
    const char *guest = path_join(&arena, innermost->guest, path_below(innermost->host, host_path));
    return take_place(open_below(init.root, guest + 1, O_PATH | O_DIRECTORY), host_path);
}

static struct place open_place(struct arena *arena, const struct place *above, const char *path,
                               int access) {
    int fd = open_below(above->fd, path, access | O_DIRECTORY);
    if (fd < 0)
        return NO_PLACE;
    return take_place(fd, text_equal(path, ".") ? arena_text(arena, above->host)
                                                : path_join(arena, above->host, path));
}

struct place place_below(struct arena *arena, const struct place *above, const char *name) {
    return open_place(arena, above, name, O_PATH);
}

struct place place_to_list(struct arena *arena, const struct place *above, const char *name) {
    return open_place(arena, above, name, O_RDONLY);
}

struct place place_of(struct arena *arena, int folder) {
    char guest[PATH_MAX];
    ssize_t size = readlinkat(init.proc, own_fd_link(folder).text, guest, sizeof guest - 1);
    guest[size < 0 ? 0 : size] = '\0';
    const struct plan_mount *innermost = NULL;
    FOR_EACH (mount, init.plan.mounts)
        if (path_below(mount->guest, guest))
            innermost = mount;
    if (!innermost || !is_writable_folder(innermost))
        return NO_PLACE;
    const char *host = path_join(arena, innermost->host, path_below(innermost->guest, guest));
    return take_place(fcntl(folder, F_DUPFD_CLOEXEC, 0), path_tidy(arena, host));
}

struct place place_follow(struct arena *arena, const struct place *from, const char *path) {
    const char *host = git_path_follow(arena, from->host, path);
    return host ? place_at(host) : NO_PLACE;
}

bool place_is_at(const struct place *place, int folder) {
    struct stat info;
    return fstat(folder, &info) == 0 && file_is_same(&info, &place->info);
}

bool place_is_guarded(const struct place *place, const char *name) {
    if (init_has_deputy()) {
        SCRATCH_ARENA(arena);
        const char *folder =
            file_read_link(&arena, path_join(&arena, "/proc", own_fd_link(place->fd).text));
        enum access access = folder ? access_at(path_join(&arena, folder, name)) : ACCESS_NONE;
        return access == ACCESS_READ || access == ACCESS_HIDDEN;
    }
    return syscall(SYS_faccessat2, place->fd, name, W_OK, AT_SYMLINK_NOFOLLOW | AT_EACCESS) < 0 &&
           errno == EROFS;
}

bool place_stat(const struct place *place, const char *name, struct stat *info) {
    return fstatat(place->fd, name, info, AT_SYMLINK_NOFOLLOW) == 0 ||
           (errno == EACCES && add_rights(place->fd, S_IXUSR) &&
            fstatat(place->fd, name, info, AT_SYMLINK_NOFOLLOW) == 0);
}

int place_open(const struct place *place, const char *name, int flags) {
    return open_below(place->fd, name, flags | O_NONBLOCK | O_NOCTTY);
}

const char *place_move_to(struct arena *arena, const struct place *from, const char *name,
                          const struct place *to) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        const char *aside =
            arena_format(arena, "%.200s" ASIDE_FORMAT, name, clock_read(CLOCK_REALTIME));
        if (renameat(from->fd, name, to->fd, aside) == 0)
            return aside;
        /* A guest may have filled the disk, to leave no room for the longer name. */
        if ((errno == ENOSPC || errno == EDQUOT) && unlinkat(from->fd, name, 0) == 0)
            return aside;
        if (errno != EACCES || (!add_rights(from->fd, S_IRWXU) && !add_rights(to->fd, S_IRWXU)))
            break;
    }
    return NULL;
}
