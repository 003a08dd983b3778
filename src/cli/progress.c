#include "cli/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"

#define FULL_BAR "####################"
#define ERASE_LINE "\r\033[K"

static double seconds_of(const struct progress *progress) {
    return (double)(clock_now() - progress->began) / (double)SECOND;
}

void progress_draw(struct progress *progress) {
    if (!progress->is_shown ||
        clock_now() - progress->last_drawn < PROGRESS_PERIOD_MS * MILLISECOND)
        return;
    progress->last_drawn = clock_now();
    SCRATCH_ARENA(arena);
    uint64_t done = progress->done, total = progress->total;
    double rate = (double)(done - progress->earlier) / seconds_of(progress);
    const char *count = arena_format(&arena, "%" PRIu64 " jobs", done), *left = "";
    if (total && done <= total) {
        int width = (int)sizeof FULL_BAR - 1;
        count = arena_format(&arena, "[%-*.*s] %" PRIu64 "/%" PRIu64, width,
                             (int)((uint64_t)width * done / total), FULL_BAR, done, total);
        uint64_t seconds = rate > 0 ? (uint64_t)((double)(total - done) / rate) : 0;
        if (seconds)
            left = arena_format(&arena, ", %" PRIu64 ":%02" PRIu64 " left", seconds / 60,
                                seconds % 60);
    }
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    fprintf(stderr, ERASE_LINE "%.*s", size.ws_col ? size.ws_col - 1 : 79,
            arena_format(&arena, "%s, %" PRIu64 " passed, %.1f/s%s", count, progress->passed, rate,
                         left));
}

void progress_erase(struct progress *progress) {
    if (progress->last_drawn)
        fputs(ERASE_LINE, stderr);
    progress->last_drawn = 0;
}

void progress_sum_up(const struct progress *progress) {
    SCRATCH_ARENA(arena);
    fprintf(stderr, "hutch: %" PRIu64 " passed, %" PRIu64 " failed%s%s, in %.1f s\n",
            progress->passed, progress->done - progress->passed - progress->not_run,
            progress->not_run
                ? arena_format(&arena, ", %" PRIu64 " could not be run", progress->not_run)
                : "",
            progress->earlier
                ? arena_format(&arena, " (%" PRIu64 " done earlier)", progress->earlier)
                : "",
            seconds_of(progress));
}
