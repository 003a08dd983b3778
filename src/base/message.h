/* Messages with descriptors, over SOCK_SEQPACKET sockets. Failures leave their cause in errno. */
#pragma once

#include <sys/socket.h>

#include "base/buffer.h"

enum { MESSAGE_MAX_FDS = 6, MESSAGE_INLINE_SIZE = 16 << 10, MESSAGE_MAX_SIZE = 16 << 20 };

/* Owns its descriptors; those that were not sent are -1. */
struct message {
    uint32_t type;
    int fds[MESSAGE_MAX_FDS];
    struct buffer body;
};

/* An empty message that accepts a body of up to `max_size` bytes. */
struct message message_new(size_t max_size);
/* Closes the descriptors and keeps the memory, for the next receive. */
void message_clear(struct message *message);
void message_free(struct message *message);
struct reader message_reader(const struct message *message);

/* `flags` is zero or SOCK_NONBLOCK. */
bool message_channel(int ends[2], int flags);
/* A body over MESSAGE_INLINE_SIZE travels in a memfd. Raises no SIGPIPE. */
bool message_send(int socket, uint32_t type, const void *body, size_t size, const int *fds,
                  size_t fd_count);
/* The bare bytes, for a peer that does not know the format. */
bool message_send_packet(int socket, struct iovec *parts, size_t part_count, const int *fds,
                         size_t fd_count);
/* Fails with EPIPE once the peer has gone, and with EBADMSG if it broke the format. */
bool message_receive(int socket, struct message *into);
/* The same, but the message stays for others to read. Not on macOS. */
bool message_peek(int socket, struct message *into);
