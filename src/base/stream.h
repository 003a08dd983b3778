/* Writes to one of the caller's streams, which another program may have left non-blocking. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* `gives_up`, which may be NULL, is asked after each write that fails. A failure leaves
 * its cause in errno, which is EINTR if it gave up. */
bool stream_write(int fd, const char *data, size_t size, bool (*gives_up)(void));
