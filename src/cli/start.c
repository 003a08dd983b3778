/* hutch start */
#include <fcntl.h>
#include <limits.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "base/scheduler.h"
#include "base/scope.h"
#include "cli/commands.h"
#include "mcp/ending.h"
#include "mcp/serving.h"

/* Whoever reads the caller's pipes would otherwise wait for the sandbox to end. */
static void close_inherited(int kept) {
    if (kept > STDERR_FILENO + 1)
        syscall(SYS_close_range, STDERR_FILENO + 1, kept - 1, 0);
    syscall(SYS_close_range, kept + 1, UINT_MAX, 0);
}

static bool leave_streams(void) {
    SCOPED(drop_fd) int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    return nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 && dup2(nothing, STDOUT_FILENO) >= 0 &&
           dup2(nothing, STDERR_FILENO) >= 0;
}

static hutch_status open_live(const struct options *options, hutch_live **live, hutch_error *err) {
    hutch_toolbox *toolbox;
    TRY(hutch_live_open(options->live_name, "start", live, err));
    TRY(serving_start(*live, options->policy, &toolbox, err));
    if (leave_streams())
        return HUTCH_OK;
    error_format(err, HUTCH_SYSTEM, "cannot open /dev/null: %m");
    hutch_live_close(*live);
    return HUTCH_SYSTEM;
}

/* If the caller has been killed meanwhile, the report fails, and the sandbox ends too. */
static int serve(const struct options *options, int report) {
    setsid();
    close_inherited(report);
    scheduler_ask_short_slice();
    ending_hold_signals();
    hutch_live *live = NULL;
    hutch_error error = {0};
    hutch_status status = error.kind = open_live(options, &live, &error);
    bool was_heard = write(report, &error, sizeof error) == sizeof error;
    close(report);
    if (status != HUTCH_OK)
        return EXIT_REFUSED;
    if (was_heard)
        ending_wait();
    hutch_live_close(live);
    return 0;
}

static int start(const struct options *options) {
    hutch_error error;
    int ends[2];
    pid_t server = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (server == 0)
        return serve(options, ends[1]);
    if (server < 0) {
        error_format(&error, HUTCH_SYSTEM, "cannot start a sandbox: %m; run fewer at once");
        return print_error(&error, false);
    }
    close(ends[1]);
    if (read(ends[0], &error, sizeof error) != sizeof error)
        error_format(&error, HUTCH_SYSTEM, "the sandbox's process was killed as it started");
    return error.kind == HUTCH_OK ? 0 : print_error(&error, false);
}

const struct command start_command = {
    "start", "NAME [POLICY]",
    "Starts a sandbox that keeps its files and jobs between the calls that name it with --in.",
    .run = start, .names_sandbox = true};
