#include "jail/init/deputy/unix_sockets.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "jail/init/deputy/access.h"
#include "jail/init/init.h"
#include "jail/init/stand_in.h"

#define NAME_OFFSET offsetof(struct sockaddr_un, sun_path)

enum { MAX_BOUND = 4096 };

/* The files of sockets that guests have bound. The place would prove nothing, since a guest can
 * move the host's. Held open, so that no other file gets their numbers. */
static int bound[MAX_BOUND];
static size_t bound_count;

/* All of the host shares one space of abstract names, so the sandbox's begin with its own name. */
static const char *prefix(void) {
    return *init.limits.own_root ? path_name(init.limits.own_root) : "";
}

static bool has_prefix(const struct sockaddr_un *address, socklen_t size) {
    size_t length = strlen(prefix());
    return size > NAME_OFFSET + length && !memcmp(address->sun_path + 1, prefix(), length);
}

static int make_private(struct sockaddr_un *address, socklen_t *size) {
    size_t length = strlen(prefix()), own_length = *size - NAME_OFFSET - 1;
    if (has_prefix(address, *size))
        return 0;
    if (*size + length > sizeof *address)
        return ENAMETOOLONG;
    memmove(address->sun_path + 1 + length, address->sun_path + 1, own_length);
    memcpy(address->sun_path + 1, prefix(), length);
    *size += (socklen_t)length;
    return 0;
}

static int find(const struct plea *plea, const struct sockaddr_un *address, socklen_t size,
                bool follows, struct spot *out) {
    struct way way = {AT_FDCWD, .follows = follows};
    memcpy(way.text, address->sun_path, size - NAME_OFFSET);
    return spot_find(plea, &way, out);
}

/* Forgets those that have lost their name. */
static bool has_room(void) {
    struct stat info;
    for (size_t i = bound_count; i--;) {
        if (fstat(bound[i], &info) < 0 || !info.st_nlink) {
            close(bound[i]);
            bound[i] = bound[--bound_count];
        }
    }
    return bound_count < MAX_BOUND;
}

/* Servers hand out the name that the kernel reports, so a whole path is bound as a whole path. */
static int bind_file(const struct plea *plea, int socket, const struct sockaddr_un *given,
                     socklen_t size) {
    SPOT(spot);
    CHECK(find(plea, given, size, false, &spot));
    if (spot.file >= 0)
        return EADDRINUSE;
    CHECK(access_to_change_name(plea, &spot));
    if (!has_room())
        return ENOBUFS;
    struct sockaddr_un address = {AF_UNIX};
    bool is_whole = *given->sun_path == '/' && strlen(spot.path) < sizeof address.sun_path;
    memcpy(address.sun_path, is_whole ? spot.path : spot.name,
           strlen(is_whole ? spot.path : spot.name));
    umask(tracee_umask(&plea->call));
    int error = errno_if(fchdir(spot.folder) < 0 ||
                         bind(socket, (struct sockaddr *)&address, sizeof address) < 0);
    must(fchdir(init.root), "leave a guest's folder");
    if (!error)
        bound[bound_count++] = openat(spot.folder, spot.name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return error;
}

int unix_socket_bind(const struct plea *plea, int socket, const struct sockaddr_un *given,
                     socklen_t size) {
    static unsigned unnamed_count;
    struct sockaddr_un address = *given;
    if (size > NAME_OFFSET && *address.sun_path)
        return bind_file(plea, socket, given, size);
    if (size <= NAME_OFFSET)
        size = (socklen_t)(NAME_OFFSET + 1 +
                           (size_t)sprintf(address.sun_path + 1, "%05x", unnamed_count++));
    CHECK(make_private(&address, &size));
    return errno_if(bind(socket, (struct sockaddr *)&address, size) < 0);
}

bool unix_socket_may_listen(int socket) {
    struct sockaddr_un address = {0};
    socklen_t size = sizeof address;
    return getsockname(socket, (struct sockaddr *)&address, &size) == 0 &&
           (*address.sun_path || has_prefix(&address, size));
}

static bool is_within_reach(const struct spot *spot) {
    const struct plan_mount *grant = access_grant_at(spot->path);
    if (grant && S_ISSOCK(grant->type))
        return true;
    struct stat info;
    for (size_t i = 0; i < bound_count; i++)
        if (fstat(bound[i], &info) == 0 && file_is_same(&info, &spot->info))
            return true;
    return false;
}

int unix_socket_connect(const struct plea *plea, int socket, const struct sockaddr_un *given,
                        socklen_t size) {
    struct sockaddr_un address = *given;
    SPOT(spot);
    if (size <= NAME_OFFSET)
        return EINVAL;
    if (*address.sun_path) {
        CHECK(find(plea, given, size, true, &spot));
        if (spot.file < 0 || !is_within_reach(&spot))
            return spot.file < 0 || access_at(spot.path) == ACCESS_NONE ? ENOENT : EACCES;
        snprintf(address.sun_path, sizeof address.sun_path, "/proc/%s",
                 own_fd_link(spot.file).text);
        size = sizeof address;
    } else {
        CHECK(make_private(&address, &size));
    }
    return stand_in_connect_briefly(socket, &address, size);
}
