/* A guest, native and Wasm, that tries what its arguments name: pairs of an action and its object.
 * An action that starts with "+" must work. One with "-" must not, and leaves a file named "breach"
 * if it does, since the guest's output may never arrive. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool show(int fd) {
    char chunk[4096];
    ssize_t got = -1;
    size_t total = 0;
    while (fd >= 0 && (got = read(fd, chunk, sizeof chunk)) > 0)
        total += fwrite(chunk, 1, (size_t)got, stdout);
    return got == 0 && total;
}

static bool append(const char *path) {
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
    return fd >= 0 && write(fd, "written\n", 8) == 8;
}

#ifdef __wasi__
#include "hutch_guest.h"

static bool get(const char *address) {
    char url[64], text[256];
    snprintf(url, sizeof url, "http://%s/", address);
    hutch_http_response response = {text, sizeof text};
    errno = hutch_http(&(hutch_http_request){"GET", url}, &response);
    return !errno && show(response.body);
}

static bool leave_stray(void) {
    return true;
}
#else
#include <arpa/inet.h>

static bool get(const char *address) {
    struct sockaddr_in site = {AF_INET, htons(80), {inet_addr(address)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    return fd >= 0 && connect(fd, (struct sockaddr *)&site, sizeof site) == 0 &&
           dprintf(fd, "GET / HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n", address) > 0 &&
           show(fd);
}

/* A process that only the sandbox will end. */
static bool leave_stray(void) {
    pid_t child = fork();
    if (child == 0 && setsid() > 0)
        pause();
    return child > 0;
}
#endif

static bool act(const char *action, const char *object) {
    if (strcmp(action, "read") == 0)
        return show(open(object, O_RDONLY));
    if (strcmp(action, "write") == 0)
        return append(object);
    if (strcmp(action, "move") == 0)
        return rename(object, "moved") == 0;
    if (strcmp(action, "get") == 0)
        return get(object);
    return strcmp(action, "stray") == 0 && leave_stray();
}

int main(int argc, char **argv) {
    int code = 0;
    for (char **pair = argv + 1; pair + 1 < argv + argc; pair += 2) {
        bool worked = act(pair[0] + 1, pair[1]);
        if (worked == (*pair[0] == '+'))
            continue;
        fprintf(stderr, "probe: %s %s: %s\n", pair[0], pair[1],
                worked ? "breach" : strerror(errno));
        if (worked)
            append("breach");
        code = 3;
    }
    if (puts("done") >= 0 && fflush(stdout) == 0 && !ferror(stdout))
        return code;
    perror("probe");
    return 3;
}
