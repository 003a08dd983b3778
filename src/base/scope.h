/* Resources that their scope releases. */
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define SCOPED(drop) __attribute__((cleanup(drop)))
#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Keeps errno, so that a failure can be reported after its clean-up. */
static inline void drop_fd(int *fd) {
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

static inline int take_fd(int *fd) {
    int taken = *fd;
    *fd = -1;
    return taken;
}

static inline void drop_text(char **text) {
    free(*text);
}
