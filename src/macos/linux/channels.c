/* Pipes and sockets. macOS has no SOCK_SEQPACKET pair, so packets go over a stream, each after its
 * size. */
#include "base/message.h"
#include "base/scope.h"

enum { MAX_PACKET_SIZE = MESSAGE_INLINE_SIZE + 64, MAX_PARTS = 4, BUFFER_SIZE = 256 << 10 };
/* Only a peer that breaks the format keeps the rest of a packet waiting. */
enum { PATIENCE_MS = 1000 };

static int adopt(int fd, bool nonblocking) {
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    if (nonblocking)
        fcntl(fd, F_SETFL, O_NONBLOCK);
    return fd;
}

int linux_pipe2(int ends[2], int flags) {
    if (pipe(ends) < 0)
        return -1;
    adopt(ends[0], flags & O_NONBLOCK);
    adopt(ends[1], flags & O_NONBLOCK);
    return 0;
}

int linux_socket(int family, int type, int protocol) {
    int fd = (socket)(family, type & ~(SOCK_CLOEXEC | SOCK_NONBLOCK), protocol);
    return fd < 0 ? -1 : adopt(fd, type & SOCK_NONBLOCK);
}

int linux_socketpair(int family, int type, int protocol, int ends[2]) {
    if ((socketpair)(family, SOCK_STREAM, protocol, ends) < 0)
        return -1;
    for (int *end = ends; end < ends + 2; end++) {
        adopt(*end, type & SOCK_NONBLOCK);
        setsockopt(*end, SOL_SOCKET, SO_SNDBUF, &(int){BUFFER_SIZE}, sizeof(int));
        setsockopt(*end, SOL_SOCKET, SO_RCVBUF, &(int){BUFFER_SIZE}, sizeof(int));
        /* With this a packet is sent whole or not at all, so threads can share the socket. */
        setsockopt(*end, SOL_SOCKET, SO_SNDLOWAT, &(int){2 * MAX_PACKET_SIZE}, sizeof(int));
    }
    return 0;
}

ssize_t linux_sendmsg(int socket, const struct msghdr *header, int flags) {
    uint32_t size = 0;
    struct iovec parts[1 + MAX_PARTS] = {{&size, sizeof size}};
    struct msghdr framed = *header;
    for (size_t i = 0; i < (size_t)header->msg_iovlen && i < MAX_PARTS; i++) {
        parts[1 + i] = header->msg_iov[i];
        size += (uint32_t)header->msg_iov[i].iov_len;
    }
    errno = EMSGSIZE;
    if (size > MAX_PACKET_SIZE || header->msg_iovlen > MAX_PARTS)
        return -1;
    framed.msg_iov = parts;
    framed.msg_iovlen++;
    ssize_t sent = (sendmsg)(socket, &framed, flags);
    if (sent < 0 || (size_t)sent == sizeof size + size)
        return sent < 0 ? -1 : (ssize_t)size;
    /* No later packet could be told from the rest of this one. */
    shutdown(socket, SHUT_WR);
    errno = EPIPE;
    return -1;
}

static bool receive_rest(int socket, char *into, size_t size) {
    while (size) {
        ssize_t got = (recv)(socket, into, size, MSG_DONTWAIT);
        if (got > 0) {
            into += got;
            size -= (size_t)got;
        } else if (!got || errno != EAGAIN ||
                   !poll(&(struct pollfd){socket, POLLIN, 0}, 1, PATIENCE_MS)) {
            return false;
        }
    }
    return true;
}

/* macOS opens every descriptor that was sent, and counts those that did not fit too. */
static void adopt_rights(struct msghdr *header) {
    struct cmsghdr *control = CMSG_FIRSTHDR(header);
    if (!control || control->cmsg_type != SCM_RIGHTS)
        return;
    if (control->cmsg_len > header->msg_controllen)
        control->cmsg_len = header->msg_controllen;
    for (int *fd = (int *)CMSG_DATA(control);
         (char *)(fd + 1) <= (char *)control + control->cmsg_len; fd++)
        adopt(*fd, false);
}

/* A broken packet reads as one byte that is marked as cut, so that the caller takes its
 * descriptors. */
ssize_t linux_recvmsg(int socket, struct msghdr *header) {
    uint32_t size;
    char packet[MAX_PACKET_SIZE];
    struct msghdr start = {.msg_iov = &(struct iovec){&size, sizeof size},
                           .msg_iovlen = 1,
                           .msg_control = header->msg_control,
                           .msg_controllen = header->msg_controllen};
    ssize_t got = (recvmsg)(socket, &start, 0);
    if (got < 0 && errno != ECONNRESET)
        return -1;
    header->msg_controllen = got < 0 ? 0 : start.msg_controllen;
    header->msg_flags = start.msg_flags;
    if (got <= 0)
        return 0;
    adopt_rights(header);
    if (got != sizeof size || size > sizeof packet || !receive_rest(socket, packet, size)) {
        header->msg_flags |= MSG_TRUNC;
        return 1;
    }
    size_t done = 0;
    for (struct iovec *part = header->msg_iov; part < header->msg_iov + header->msg_iovlen;
         part++) {
        size_t fits = part->iov_len < size - done ? part->iov_len : size - done;
        memcpy(part->iov_base, packet + done, fits);
        done += fits;
    }
    header->msg_flags |= done < size ? MSG_TRUNC : 0;
    return done ? (ssize_t)done : 1;
}

/* MSG_TRUNC drops a packet. */
ssize_t linux_recv(int socket, void *into, size_t size, int flags) {
    return flags & MSG_TRUNC ? linux_recvmsg(socket, &(struct msghdr){0})
                             : (recv)(socket, into, size, flags);
}
