#include "jail/init/session.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/scope.h"
#include "jail/init/init.h"

static bool has_own_session;

void session_leave_terminal(void) {
    SCOPED(drop_fd) int terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    has_own_session = terminal < 0 ? errno != ENXIO : ioctl(terminal, TIOCNOTTY) < 0;
    must(has_own_session ? setsid() : setpgid(0, 0), "leave the caller's terminal");
}

/* The leader of a group cannot start a session, so init passes through the runner's group. */
void session_leave_guests(pid_t runner) {
    if (!has_own_session && setpgid(0, runner) == 0)
        has_own_session = setsid() > 0;
}

void session_start_runner(void) {
    if (has_own_session)
        setsid();
    else
        setpgid(0, 0);
}
