#include "jail/init/session.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/scope.h"
#include "jail/init/init.h"

static bool has_own_session;

void session_leave_caller(void) {
    if (!has_own_session)
        must(setsid(), "leave the caller's session");
    has_own_session = true;
}

void session_leave_terminal(void) {
    SCOPED(drop_fd) int terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (terminal < 0 ? errno != ENXIO : ioctl(terminal, TIOCNOTTY) < 0)
        session_leave_caller();
}

void session_start_runner(void) {
    if (has_own_session)
        setsid();
    else
        setpgid(0, 0);
}
