/* Makes 1,000 short HTTP connections, with as little work of its own as a client can have. */
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

int main(int count, char **arguments) {
    struct addrinfo *server;
    if (count != 2 ||
        getaddrinfo(arguments[1], "80", &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &server))
        return 2;
    char request[512], response[4096];
    int size =
        snprintf(request, sizeof request, "GET /page HTTP/1.0\r\nHost: %s\r\n\r\n", arguments[1]);
    for (int i = 0; i < 1000; i++) {
        int fd = socket(server->ai_family, SOCK_STREAM, 0);
        if (fd < 0 || connect(fd, server->ai_addr, server->ai_addrlen) < 0 ||
            write(fd, request, (size_t)size) != size || read(fd, response, sizeof response) < 12 ||
            response[9] != '2')
            return 1;
        while (read(fd, response, sizeof response) > 0)
            continue;
        close(fd);
    }
    return 0;
}
