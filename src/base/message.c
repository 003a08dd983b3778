#include "base/message.h"

#include <stdalign.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/scope.h"

struct envelope {
    uint32_t type;
    uint32_t spilled; /* The size of a body that is in the last descriptor, or zero. */
};

struct rights {
    alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(int) * (MESSAGE_MAX_FDS + 1))];
};

struct message message_new(size_t max_size) {
    struct message message = {.body.limit = max_size};
    memset(message.fds, -1, sizeof message.fds);
    return message;
}

void message_clear(struct message *message) {
    for (size_t i = 0; i < MESSAGE_MAX_FDS; i++)
        drop_fd(&message->fds[i]);
    message->body.length = 0;
    message->body.failed = false;
}

void message_free(struct message *message) {
    message_clear(message);
    buffer_free(&message->body);
}

struct reader message_reader(const struct message *message) {
    return (struct reader){.at = message->body.data, .left = message->body.length};
}

bool message_channel(int ends[2], int flags) {
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0, ends) == 0;
}

bool message_send_packet(int socket, struct iovec *parts, size_t part_count, const int *fds,
                         size_t fd_count) {
    struct msghdr header = {.msg_iov = parts, .msg_iovlen = part_count};
    struct rights rights = {0};
    if (fd_count) {
        header.msg_control = &rights;
        header.msg_controllen = CMSG_SPACE(sizeof(int) * fd_count);
        struct cmsghdr *control = CMSG_FIRSTHDR(&header);
        control->cmsg_level = SOL_SOCKET;
        control->cmsg_type = SCM_RIGHTS;
        control->cmsg_len = CMSG_LEN(sizeof(int) * fd_count);
        memcpy(CMSG_DATA(control), fds, sizeof(int) * fd_count);
    }
    while (sendmsg(socket, &header, MSG_NOSIGNAL) < 0) {
        /* The user has too many descriptors in flight, for which musl has no words. */
        errno = errno == ETOOMANYREFS ? EMFILE : errno;
        if (errno != EINTR)
            return false;
    }
    return true;
}

bool message_send(int socket, uint32_t type, const void *body, size_t size, const int *fds,
                  size_t fd_count) {
    int all_fds[MESSAGE_MAX_FDS + 1];
    for (size_t i = 0; i < fd_count; i++)
        all_fds[i] = fds[i];
    struct envelope envelope = {.type = type};
    SCOPED(drop_fd) int spill = -1;
    if (size > MESSAGE_INLINE_SIZE) {
        spill = file_size_is_allowed(size) ? memfd_create("hutch-message", MFD_CLOEXEC) : -1;
        if (spill < 0 || !file_write_all(spill, body, size))
            return false;
        all_fds[fd_count++] = spill;
        envelope.spilled = (uint32_t)size;
        size = 0;
    }

    struct iovec parts[] = {{&envelope, sizeof envelope}, {(void *)body, size}};
    return message_send_packet(socket, parts, COUNT(parts), all_fds, fd_count);
}

/* Returns the descriptor of a spilled body, or -1. */
static int take_rights(struct msghdr *header, bool spilled, struct message *into) {
    struct cmsghdr *control = CMSG_FIRSTHDR(header);
    if (!control || control->cmsg_level != SOL_SOCKET || control->cmsg_type != SCM_RIGHTS)
        return -1;
    int fds[sizeof(struct rights) / sizeof(int)];
    size_t count = (control->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    memcpy(fds, CMSG_DATA(control), count * sizeof(int));
    int spill = spilled && count ? fds[--count] : -1;
    for (size_t i = 0; i < count; i++) {
        if (i < MESSAGE_MAX_FDS)
            into->fds[i] = fds[i];
        else
            close(fds[i]);
    }
    return spill;
}

/* macOS takes no flags. */
static bool receive(int socket, struct message *into, __attribute__((unused)) int flags) {
    message_clear(into);
    struct buffer *body = &into->body;
    char inline_body[MESSAGE_INLINE_SIZE];
    struct envelope envelope = {0};
    struct iovec parts[] = {{&envelope, sizeof envelope}, {inline_body, sizeof inline_body}};
    struct rights rights;
    struct msghdr header = {
        .msg_iov = parts,
        .msg_iovlen = COUNT(parts),
        .msg_control = &rights,
        .msg_controllen = sizeof rights,
    };
    /* A peer that closed with our messages unread causes one ECONNRESET; its own still follow. */
    ssize_t got;
    while ((got = recvmsg(socket, &header, MSG_CMSG_CLOEXEC | flags)) < 0)
        if (errno != EINTR && errno != ECONNRESET)
            return false;

    SCOPED(drop_fd) int spill = take_rights(&header, envelope.spilled, into);
    into->type = envelope.type;
    if (header.msg_flags & MSG_CTRUNC) {
        errno = EMFILE;
        return false;
    }
    errno = got ? EBADMSG : EPIPE;
    if ((size_t)got < sizeof envelope || header.msg_flags & MSG_TRUNC)
        return false;
    if (!envelope.spilled) {
        buffer_put(body, inline_body, (size_t)got - sizeof envelope);
        return !body->failed;
    }
    /* A receiver with a small limit never reads a descriptor that an untrusted peer chose. */
    if (envelope.spilled <= MESSAGE_INLINE_SIZE || !buffer_reserve(body, envelope.spilled) ||
        pread(spill, body->data, envelope.spilled, 0) != (ssize_t)envelope.spilled)
        return false;
    body->length = envelope.spilled;
    return true;
}

bool message_receive(int socket, struct message *into) {
    return receive(socket, into, 0);
}

bool message_peek(int socket, struct message *into) {
    return receive(socket, into, MSG_PEEK);
}
