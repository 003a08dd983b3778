#include "jail/init/deputy/socket_table.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/folder.h"
#include "jail/init/census.h"
#include "jail/init/init.h"
#include "jail/init/stand_in.h"

enum { FIRST_SWEEP = 64, MAX_SOCKETS = 4096 };

static struct made_socket *sockets;
static size_t count, sweep_at = FIRST_SWEEP;

static ino_t socket_at(int folder, const char *link) {
    struct stat info;
    return fstatat(folder, link, &info, AT_EMPTY_PATH) == 0 && S_ISSOCK(info.st_mode) ? info.st_ino
                                                                                      : 0;
}

static ino_t socket_of(pid_t thread, int number) {
    char link[48];
    snprintf(link, sizeof link, "%d/fd/%d", thread, number);
    return socket_at(init.proc, link);
}

static struct made_socket *entry_for(ino_t inode) {
    for (size_t i = count; i--;)
        if (sockets[i].inode == inode)
            return &sockets[i];
    return NULL;
}

void socket_table_remove(struct made_socket *socket) {
    stand_in_let_go(&socket->copy);
    *socket = sockets[--count];
}

static void mark_those_of(pid_t thread) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", thread);
    FOLDER(descriptors, path);
    for (struct dirent *entry; (entry = folder_next(&descriptors));) {
        struct made_socket *socket = entry_for(socket_at(descriptors.fd, entry->d_name));
        if (socket) {
            socket->holder = thread;
            socket->number = (int)strtol(entry->d_name, NULL, 10);
        }
    }
}

void socket_table_sweep(void) {
    static struct census census;
    if (!count)
        return;
    for (size_t i = 0; i < count; i++)
        sockets[i].holder = 0;
    census_take(&census, false);
    FOR_EACH (process, census)
        mark_those_of(process->thread);
    for (size_t i = count; i--;) {
        if (sockets[i].holder)
            continue;
        setsockopt(sockets[i].copy, SOL_SOCKET, SO_LINGER, &(struct linger){0},
                   sizeof(struct linger));
        socket_table_remove(&sockets[i]);
    }
    sweep_at = count * 2 + FIRST_SWEEP;
}

bool socket_table_add(int fd, int family) {
    if (count >= sweep_at || count == MAX_SOCKETS)
        socket_table_sweep();
    errno = ENFILE;
    int copy = count < MAX_SOCKETS ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0)
        return false;
    if (!sockets)
        sockets = must_resize(NULL, MAX_SOCKETS, sizeof *sockets);
    sockets[count++] = (struct made_socket){socket_at(fd, ""), family, copy};
    return true;
}

struct made_socket *socket_table_find(const struct plea *plea, int number) {
    struct made_socket *socket = entry_for(socket_of((pid_t)plea->call.pid, number));
    if (socket) {
        socket->holder = (pid_t)plea->call.pid;
        socket->number = number;
    }
    return socket;
}

static bool would_get(const struct made_socket *socket, const struct address *address,
                      uint16_t port) {
    struct address any_v4 = address_of_v4(0), any_v6 = {0};
    if (socket->port != port)
        return false;
    if (address_equal(&socket->address, &any_v6))
        return socket->takes_v4 || !address_is_v4(address);
    return address_equal(&socket->address, &any_v4) ? address_is_v4(address)
                                                    : address_equal(&socket->address, address);
}

/* Once its holders have closed it, the port may be the host's. */
bool socket_table_has_listener(const struct address *address, uint16_t port) {
    for (int attempt = 0; attempt < 2; attempt++) {
        bool is_in_doubt = false;
        for (const struct made_socket *socket = sockets; socket && socket < sockets + count;
             socket++) {
            if (would_get(socket, address, port) &&
                socket_of(socket->holder, socket->number) == socket->inode)
                return true;
            is_in_doubt |= would_get(socket, address, port);
        }
        if (!is_in_doubt)
            break;
        socket_table_sweep();
    }
    return false;
}
