#include "sandbox/feeder.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/scope.h"

/* A guest that has read PEEK_LIMIT bytes is taken to want them all, and gets them faster. */
enum { CHUNK_SIZE = 64 << 10, PEEK_SIZE = 4 << 10, PEEK_LIMIT = 64 << 10, PAUSE_MS = 100 };

bool feeder_is_needless(const struct plumbing *plumbing, int null_device) {
    if (plumbing->input_fd < 0)
        return plumbing->input_size == 0;
    struct stat given, null;
    return fstat(plumbing->input_fd, &given) < 0 ||
           (S_ISCHR(given.st_mode) && fstat(null_device, &null) == 0 &&
            given.st_rdev == null.st_rdev);
}

struct feeder feeder_start(const struct plumbing *plumbing, int guest_end, int sink,
                           int null_device) {
    struct feeder feeder = {
        .guest_end = guest_end,
        .sink = sink,
        .source = plumbing->input_fd,
        .file = -1,
        .null_device = null_device,
        .takes_every_key = plumbing->terminal,
        .interrupt_key =
            plumbing->terminal && plumbing->modes.c_lflag & ISIG ? plumbing->modes.c_cc[VINTR] : 0,
        .pending = plumbing->input,
        .pending_size = plumbing->input_size,
        .chunk.limit = CHUNK_SIZE,
    };
    struct stat info;
    if (feeder.source < 0 || fstat(feeder.source, &info) < 0)
        return feeder;
    feeder.file = S_ISREG(info.st_mode) ? feeder.source : -1;
    feeder.from_terminal = S_ISCHR(info.st_mode);
    /* A pipe of one page is writable only when it is empty, which tells when the guest has read. */
    feeder.peeking = S_ISFIFO(info.st_mode) && fcntl(sink, F_SETPIPE_SZ, PEEK_SIZE) > 0;
    return feeder;
}

struct pollfd feeder_wait(struct feeder *feeder, int *timeout_ms) {
    if (feeder->source < 0 && !feeder->pending_size)
        drop_fd(&feeder->sink);
    if (feeder->paused)
        *timeout_ms = PAUSE_MS;
    bool idle = feeder->sink < 0 || feeder->paused;
    feeder->paused = false;
    if (idle)
        return (struct pollfd){.fd = -1};
    if (feeder->pending_size || feeder->peeked)
        return (struct pollfd){.fd = feeder->sink, .events = POLLOUT};
    return (struct pollfd){.fd = feeder->source, .events = POLLIN};
}

static bool must_retry(ssize_t result) {
    return result < 0 && (errno == EAGAIN || errno == EINTR);
}

static void take_peeked(struct feeder *feeder, size_t size) {
    if (size)
        splice(feeder->source, NULL, feeder->null_device, NULL, size, SPLICE_F_NONBLOCK);
    feeder->taken += size;
    feeder->peeked = 0;
}

static void peek(struct feeder *feeder) {
    if (feeder->peeked) {
        take_peeked(feeder, feeder->peeked);
        feeder->peeking = feeder->taken < PEEK_LIMIT;
        if (!feeder->peeking)
            fcntl(feeder->sink, F_SETPIPE_SZ, CHUNK_SIZE);
        return;
    }
    ssize_t size = tee(feeder->source, feeder->sink, PEEK_SIZE, SPLICE_F_NONBLOCK);
    if (size > 0)
        feeder->peeked = (size_t)size;
    else if (must_retry(size))
        feeder->paused = true;
    else
        feeder->source = -1;
}

/* What is typed belongs to another job while the caller is in the background, and to another
 * program of the pipeline, such as a pager, once that has made the terminal raw. */
static bool is_typed_for_another(const struct feeder *feeder) {
    struct termios modes;
    pid_t foreground = tcgetpgrp(feeder->source);
    return foreground > 0 && (foreground != getpgrp() ||
                              (!feeder->takes_every_key && tcgetattr(feeder->source, &modes) == 0 &&
                               !(modes.c_lflag & ICANON)));
}

static void fill(struct feeder *feeder) {
    feeder->paused = feeder->from_terminal && is_typed_for_another(feeder);
    if (feeder->paused)
        return;
    ssize_t size = buffer_reserve(&feeder->chunk, CHUNK_SIZE)
                       ? read(feeder->source, feeder->chunk.data, CHUNK_SIZE)
                       : 0;
    feeder->pending = feeder->chunk.data;
    if (size > 0 && feeder->interrupt_key)
        feeder->ends_with_interrupt = memchr(feeder->pending, feeder->interrupt_key, (size_t)size);
    if (size > 0)
        feeder->pending_size = (size_t)size;
    else if (!must_retry(size))
        feeder->source = -1;
}

/* The caller keeps the guest's end open, so no write here raises SIGPIPE. */
void feeder_step(struct feeder *feeder) {
    if (feeder->peeking) {
        peek(feeder);
        return;
    }
    if (!feeder->pending_size)
        fill(feeder);
    ssize_t written =
        feeder->pending_size ? write(feeder->sink, feeder->pending, feeder->pending_size) : 0;
    if (written > 0) {
        feeder->pending += written;
        feeder->pending_size -= (size_t)written;
    } else if (written < 0 && !must_retry(written)) {
        drop_fd(&feeder->sink);
    }
}

void feeder_finish(struct feeder *feeder) {
    int unread = 0;
    if ((feeder->peeked || feeder->file >= 0) && ioctl(feeder->guest_end, FIONREAD, &unread) == 0) {
        if (feeder->file >= 0)
            lseek(feeder->file, -(off_t)((size_t)unread + feeder->pending_size), SEEK_CUR);
        else if ((size_t)unread < feeder->peeked)
            take_peeked(feeder, feeder->peeked - (size_t)unread);
    }
    drop_fd(&feeder->sink);
    buffer_free(&feeder->chunk);
}
