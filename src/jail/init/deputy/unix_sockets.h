/* Binds and connects guests' unix sockets. They reach each other's, and those that are granted. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "jail/init/deputy/plea.h"

/* These two return an errno. */
int unix_socket_bind(const struct plea *plea, int socket, const struct sockaddr_un *address,
                     socklen_t size);
int unix_socket_connect(const struct plea *plea, int socket, const struct sockaddr_un *address,
                        socklen_t size);
/* Whether it is bound as unix_socket_bind would have. */
bool unix_socket_may_listen(int socket);
