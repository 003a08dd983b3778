#include "jail/init/undertaker.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/thread.h"
#include "jail/init/children.h"
#include "jail/protocol.h"

static bool has_started;

/* The runner adopts orphans, so each round reaches the next generation. */
static bool end_generation(void) {
    SCRATCH_ARENA(arena);
    pid_list children = {0};
    children_find(getpid(), &arena, &children);
    FOR_EACH (child, children)
        kill(*child, SIGKILL);
    FOR_EACH (child, children)
        waitpid(*child, NULL, __WALL);
    return children.count;
}

static void *await_end(__attribute__((unused)) void *unused) {
    while (poll(&(struct pollfd){.fd = PARENT_SOCKET}, 1, -1) <= 0)
        continue;
    while (end_generation())
        continue;
    _exit(1);
}

bool undertaker_start(void) {
    pthread_t thread;
    return has_started = thread_start(&thread, await_end, NULL, 0);
}

void undertaker_exit(void) {
    if (has_started && shutdown(PARENT_SOCKET, SHUT_RDWR) == 0)
        for (;;)
            pause();
    _exit(1);
}
