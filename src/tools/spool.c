#include "tools/spool.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/scope.h"

struct spool spool_new(void) {
    return (struct spool){.start.limit = SPOOL_START_SIZE, .ring = -1};
}

void spool_free(struct spool *spool) {
    buffer_free(&spool->start);
    drop_fd(&spool->ring);
}

/* Not /tmp by default, which is often memory. */
static int open_ring(void) {
    const char *dirs[] = {getenv("TMPDIR"), "/var/tmp", "/tmp"};
    int ring = -1;
    for (size_t i = 0; ring < 0 && i < COUNT(dirs) && file_size_is_allowed(SPOOL_RING_SIZE); i++)
        ring = dirs[i] ? open(dirs[i], O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600) : -1;
    return ring;
}

static size_t before_wrap(uint64_t offset, size_t size) {
    size_t room = SPOOL_RING_SIZE - offset % SPOOL_RING_SIZE;
    return size < room ? size : room;
}

void spool_add(struct spool *spool, const char *data, size_t size) {
    size_t room = spool->total < SPOOL_START_SIZE ? SPOOL_START_SIZE - spool->total : 0;
    size_t part = size < room ? size : room;
    buffer_put(&spool->start, data, part);
    spool->total += part;
    if (part < size && spool->ring < 0)
        spool->ring = open_ring();
    for (size_t done = part; done < size; done += part) {
        part = before_wrap(spool->total, size - done);
        bool kept = pwrite(spool->ring, data + done, part,
                           (off_t)(spool->total % SPOOL_RING_SIZE)) == (ssize_t)part;
        spool->total += part;
        if (!kept)
            spool->lost = spool->total;
        else if (spool->total - spool->lost > SPOOL_RING_SIZE)
            spool->lost = spool->total - SPOOL_RING_SIZE;
    }
}

size_t spool_read(const struct spool *spool, uint64_t *offset, size_t size, struct buffer *into) {
    if (*offset >= spool->start.length && *offset < spool->lost)
        *offset = spool->lost;
    size_t done = 0;
    if (*offset < spool->start.length) {
        done = size < spool->start.length - *offset ? size : spool->start.length - *offset;
        buffer_put(into, spool->start.data + *offset, done);
    }
    for (uint64_t at; (at = *offset + done) >= spool->lost && at < spool->total && done < size;) {
        size_t part =
            before_wrap(at, size - done < spool->total - at ? size - done : spool->total - at);
        if (!buffer_reserve(into, part) || pread(spool->ring, into->data + into->length, part,
                                                 (off_t)(at % SPOOL_RING_SIZE)) != (ssize_t)part)
            break;
        into->length += part;
        done += part;
    }
    return done;
}
