#include "live/peer.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/scope.h"

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77 /* From Linux 6.5. */
#endif

#define FROM_SAME_PLACE "; call from where the sandbox was started"

static bool read_confinement(const char *proc_dir, struct confinement *out) {
    static const char label[] = "\nSeccomp_filters:";
    SCOPED(drop_fd) int process = open(proc_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct stat users, pids;
    char status[16 << 10];
    if (process < 0 || fstatat(process, "ns/user", &users, 0) < 0 ||
        fstatat(process, "ns/pid", &pids, 0) < 0 ||
        !file_read_small(process, "status", status, sizeof status))
        return false;
    const char *count = strstr(status, label);
    errno = ENODATA;
    if (count)
        *out = (struct confinement){users.st_ino, pids.st_ino,
                                    strtol(count + strlen(label), NULL, 10)};
    return count;
}

hutch_status peer_own_confinement(struct confinement *out, hutch_error *err) {
    if (!read_confinement("/proc/self", out))
        return error_set(err, HUTCH_UNSUPPORTED, "cannot read /proc/self: %m; mount /proc");
    return HUTCH_OK;
}

/* Then its id may be another process's by now. */
static bool has_ended(int socket) {
    SCOPED(drop_fd) int process = -1;
    socklen_t size = sizeof process;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERPIDFD, &process, &size) < 0)
        return errno != ENOPROTOOPT;
    return poll(&(struct pollfd){process, POLLIN, 0}, 1, 0) != 0;
}

const char *peer_check(int socket, const struct confinement *own, pid_t *pid) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || peer.uid != geteuid())
        return "belongs to another user; call as the sandbox's owner";
    *pid = peer.pid;
    char proc_dir[32];
    snprintf(proc_dir, sizeof proc_dir, "/proc/%d", (int)peer.pid);
    struct confinement theirs;
    if (!read_confinement(proc_dir, &theirs) || has_ended(socket))
        return errno == EMFILE || errno == ENFILE
                   ? "cannot be checked while no descriptor is free; run fewer at once"
                   : "has another group or more privileges, is in another sandbox or container, or "
                     "has just ended" FROM_SAME_PLACE;
    if (theirs.user_namespace != own->user_namespace ||
        theirs.pid_namespace != own->pid_namespace ||
        theirs.seccomp_filters != own->seccomp_filters)
        return "is in another sandbox or container" FROM_SAME_PLACE;
    return NULL;
}
