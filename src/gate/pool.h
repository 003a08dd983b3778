/* Threads that wait for descriptors. The thread that is woken does the work itself. */
#pragma once

#include <stdbool.h>

/* `serve` takes one item from `fd`, calls pool_resume, and may then block for as long as it needs.
 */
struct source {
    int fd;
    void (*serve)(struct source *source);
};

bool pool_start(void);
bool pool_add(struct source *source);
/* Lets another thread take the source's next item. */
void pool_resume(struct source *source);
/* In its place, for a source that has no more items. */
void pool_retire(struct source *source);
/* How many threads are serving. */
int pool_busy_count(void);
/* Tells all threads that the sandbox has ended, and exits once they have passed on its last bytes.
 * For a thread that is serving. */
void pool_finish(void);
