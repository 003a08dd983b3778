#include "base/stream.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

bool stream_write(int fd, const char *data, size_t size, bool (*gives_up)(void)) {
    while (size) {
        ssize_t written = write(fd, data, size);
        if (written >= 0) {
            data += written;
            size -= (size_t)written;
        } else if (gives_up && gives_up()) {
            errno = EINTR;
            return false;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}
