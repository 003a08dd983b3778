#include "jail/init/guest_time.h"

#include <fcntl.h>

#include "base/clock.h"
#include "jail/init/init.h"

enum { MAX_SPANS = 1 << 16 };

static struct span {
    uint64_t start, end;
} spans[MAX_SPANS];

static size_t span_count, running_calls;

/* Files get their times from a clock that lags by up to a tick. From Linux 6.13, a second change to
 * a file whose time was read moves that clock on, which parts what came before from what follows.
 */
static uint64_t file_time_now(void) {
    struct stat info = {0};
    for (int i = 0; i < 2; i++)
        must(utimensat(init.attic, ".", NULL, 0) < 0 ? -1 : fstat(init.attic, &info),
             "read the time");
    return nanoseconds_of(info.st_ctim);
}

static void join_neighbours(void) {
    span_count /= 2;
    for (size_t i = 0; i < span_count; i++)
        spans[i] = (struct span){spans[2 * i].start, spans[2 * i + 1].end};
}

void guest_time_begin_call(void) {
    if (running_calls++)
        return;
    if (span_count == MAX_SPANS)
        join_neighbours();
    spans[span_count++] = (struct span){file_time_now(), NEVER};
}

void guest_time_end_call(void) {
    if (--running_calls)
        return;
    spans[span_count - 1].end = file_time_now();
    file_time_now(); /* So that what the host does next has a later time. */
}

/* Some file systems round down, by up to two seconds. */
static bool is_within(struct span span, const struct stat *info) {
    uint64_t time = nanoseconds_of(info->st_ctim), lost = info->st_ctim.tv_nsec ? 0 : 2 * SECOND;
    return time + lost >= span.start && time <= span.end;
}

bool guest_time_covers(const struct stat *info) {
    if (!span_count || !is_within((struct span){spans[0].start, NEVER}, info))
        return false;
    for (size_t i = span_count; i--;)
        if (is_within(spans[i], info))
            return true;
    return false;
}

bool guest_time_is_recent(const struct stat *info) {
    return span_count && is_within(spans[span_count - 1], info);
}
