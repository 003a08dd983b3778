/* What macOS does not have. Each refuses, in the place of a file that only Linux builds. */
#include "base/error.h"
#include "jail/bubblewrap.h"
#include "jail/jail.h"
#include "jail/launch.h"
#include "layer/session.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define REFUSE(what)                                                                               \
    {                                                                                              \
        return error_set(err, HUTCH_UNSUPPORTED, what);                                            \
    }
#define NO_LIVE                                                                                    \
    REFUSE("named sandboxes need Linux; on macOS use 'hutch run', or 'hutch mcp' without a name")
#define NO_STAGES REFUSE("stages need Linux; on macOS work on a copy of the folder")
#define NO_PROGRAM REFUSE("this needs Linux")

/* clang-format off */
hutch_status hutch_live_open(const char *name, const char *kind, hutch_live **out, hutch_error *err) NO_LIVE
hutch_status hutch_live_serve(hutch_live *live, hutch_toolbox *toolbox, hutch_stop_fn *stop, void *context, hutch_error *err) NO_LIVE
hutch_status hutch_live_run(const char *name, hutch_call *call, hutch_result **out, hutch_error *err) NO_LIVE
hutch_status hutch_live_run_tool(const char *name, hutch_tool_call *call, hutch_tool_result **out, hutch_error *err) NO_LIVE
hutch_status hutch_live_list_tools(const char *name, hutch_tool_fn *each, void *context, hutch_error *err) NO_LIVE
hutch_status hutch_live_open_file(const char *name, const char *path, int *fd, hutch_error *err) NO_LIVE
hutch_status hutch_live_list(hutch_live_fn *each, void *context, hutch_error *err) NO_LIVE
hutch_status hutch_live_allow(const char *name, const hutch_policy *more, hutch_error *err) NO_LIVE
hutch_status hutch_live_stop(const char *name, hutch_error *err) NO_LIVE
void hutch_live_close(hutch_live *live) {}

hutch_status hutch_stage_list(hutch_stage_fn *each, void *context, hutch_error *err) NO_STAGES
hutch_status hutch_stage_diff(const hutch_stage_request *request, const hutch_stage_reader *reader, hutch_error *err) NO_STAGES
hutch_status hutch_stage_apply(const hutch_stage_request *request, size_t *count, hutch_error *err) NO_STAGES
hutch_status hutch_stage_undo(const hutch_stage_request *request, size_t *count, hutch_error *err) NO_STAGES
hutch_status hutch_stage_discard(const hutch_stage_request *request, hutch_error *err) NO_STAGES
hutch_status layer_begin_session(struct store *store, const struct view *view, hutch_error *err) NO_STAGES
void layer_end_session(struct store *store) {}

hutch_status launch_init(const char *program_dir, const struct view *view, int socket, struct jail *jail, hutch_error *err) NO_PROGRAM
hutch_status bubblewrap_launch(const char *program_dir, const struct view *view, int socket, struct jail *jail, hutch_error *err) NO_PROGRAM
hutch_status launch_program(const char *program, char *const *argv, char *const *env, int socket, int complaints, int *pidfd, hutch_error *err) NO_PROGRAM
hutch_status jail_open_cell(const struct jail *jail, int *work_dir, hutch_error *err) NO_PROGRAM
void launch_await_end(int *pidfd) {}
/* clang-format on */

hutch_status hutch_stage_open_file(const hutch_policy *policy, const char *path, int *fd,
                                   hutch_error *err) {
    *fd = open(path, O_RDONLY | O_CLOEXEC);
    return *fd < 0 ? error_set(err, HUTCH_INVALID, "cannot read %s: %m; name a file", path)
                   : HUTCH_OK;
}
