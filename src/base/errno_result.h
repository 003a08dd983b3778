/* For functions that answer a guest's system call, and so return zero or an errno. */
#pragma once

#include <errno.h>
#include <stdbool.h>

/* Returns from the calling function if `call` gives an errno. */
#define CHECK(call)                                                                                \
    do {                                                                                           \
        int checked = (call);                                                                      \
        if (checked)                                                                               \
            return checked;                                                                        \
    } while (0)

static inline int errno_if(bool failed) {
    if (!failed)
        return 0;
    int error = errno;
    return error ? error : EIO;
}
