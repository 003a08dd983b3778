#include "live/answer.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "base/thread.h"
#include "live/calls.h"
#include "live/results.h"
#include "policy/settings.h"
#include "sandbox/result.h"
#include "tools/toolbox.h"

static void free_call(hutch_call **call) {
    hutch_call_free(*call);
}

static void free_tool_call(hutch_tool_call **call) {
    hutch_tool_call_free(*call);
}

static bool pass_output(void *context, hutch_stream stream, const char *data, size_t size) {
    struct visit *visit = context;
    return !visit->stream_is_closed[stream] &&
           wire_send(visit->socket, stream == HUTCH_STDOUT ? WIRE_STDOUT : WIRE_STDERR, data, size,
                     NULL, 0);
}

static hutch_status run(struct visit *visit, struct reader *from, struct buffer *answer,
                        hutch_error *err) {
    hutch_live *live = visit->live;
    SCOPED(free_call) hutch_call *call = NULL;
    bool streams;
    TRY(wire_take_call(from, visit->request.fds, &call, &streams, err));
    if (streams)
        hutch_call_set_output(call, pass_output, visit);
    TRY(visit_begin_call(visit, call, err));
    hutch_result *result;
    hutch_status status = hutch_sandbox_run(live->toolbox->sandbox, call, &result, err);
    visit_end_call(visit);
    TRY(status);
    if (result->status == HUTCH_CANCELLED && live->closing)
        result_end((struct result *)result, HUTCH_CANCELLED, EXIT_HUTCH_FAILED,
                   "the sandbox '%s' was stopped", live->name);
    wire_put_result(answer, result);
    hutch_result_free(result);
    return HUTCH_OK;
}

static hutch_status run_tool(struct visit *visit, struct reader *from, struct buffer *answer,
                             hutch_error *err) {
    SCOPED(free_tool_call) hutch_tool_call *call = NULL;
    TRY(wire_take_tool_call(from, &call, err));
    TRY(visit_begin_call(visit, call->call, err));
    hutch_tool_result *result;
    hutch_status status = hutch_toolbox_run(visit->live->toolbox, call, &result, err);
    visit_end_call(visit);
    TRY(status);
    wire_put_tool_result(answer, result);
    hutch_tool_result_free(result);
    return HUTCH_OK;
}

static void list_tools(const hutch_toolbox *toolbox, struct buffer *answer) {
    buffer_put_number(answer, toolbox->tools.count);
    FOR_EACH (tool, toolbox->tools) {
        buffer_put_text(answer, tool->shown.name);
        buffer_put_text(answer, tool->shown.description);
        buffer_put_text(answer, tool->shown.input_schema);
        buffer_put_number(answer, tool->shown.read_only);
        buffer_put_number(answer, tool->shown.in_order);
    }
}

static void describe(hutch_live *live, struct buffer *answer) {
    buffer_put_text(answer, live->kind);
    wire_put_optional(answer, live->toolbox->sandbox->view.work_dir);
    buffer_put_number(answer, (clock_now() - live->opened_at) / SECOND);
    buffer_put_number(answer, jobs_count_running(&live->toolbox->jobs));
    LOCKED(&live->lock);
    buffer_put_number(answer, live->calls);
}

static hutch_status allow_each(hutch_live *live, const hutch_policy *more, hutch_error *err) {
    const struct setting *setting;
    for (size_t i = 0; (setting = setting_at(i)); i++)
        if (more->given & setting_bit(setting) && !setting->shown.while_open)
            return error_set(err, HUTCH_UNSUPPORTED,
                             "--%s needs a restart: stop '%s', and start it with that flag; a "
                             "running sandbox takes only --allow-host and --publish",
                             setting->shown.flag, live->name);
    /* Ports come first: one may be taken, and a command that fails should have opened no host. */
    FOR_EACH (port, more->publish)
        TRY(hutch_sandbox_allow(live->toolbox->sandbox, "publish", *port, err));
    FOR_EACH (host, more->network.allowed_hosts)
        TRY(hutch_sandbox_allow(live->toolbox->sandbox, "allowed_outbound_hosts", *host, err));
    return HUTCH_OK;
}

static hutch_status allow(hutch_live *live, struct reader *from, hutch_error *err) {
    hutch_policy more = {0};
    wire_take_settings(from, &more);
    hutch_status status = from->failed ? wire_check_taken(from, err) : allow_each(live, &more, err);
    arena_free(&more.arena);
    return status;
}

static hutch_status carry_out(struct visit *visit, struct buffer *answer, hutch_error *err) {
    hutch_live *live = visit->live;
    struct reader from = message_reader(&visit->request);
    uint32_t type = visit->request.type;
    if (type != WIRE_DESCRIBE && !text_equal(reader_text(&from), WIRE_VERSION))
        return error_set(err, HUTCH_UNSUPPORTED,
                         "another version of Hutch started the sandbox '%s'; stop it, and start it "
                         "again",
                         live->name);
    switch (type) {
    case WIRE_RUN:
        return run(visit, &from, answer, err);
    case WIRE_TOOL:
        return run_tool(visit, &from, answer, err);
    case WIRE_ALLOW:
        return allow(live, &from, err);
    case WIRE_LIST_TOOLS:
        list_tools(live->toolbox, answer);
        return HUTCH_OK;
    case WIRE_FIND_STAGE:
        wire_put_optional(answer, live->toolbox->sandbox->view.stage);
        return HUTCH_OK;
    case WIRE_DESCRIBE:
        describe(live, answer);
        return HUTCH_OK;
    default:
        return error_set(err, HUTCH_INVALID, "a live sandbox has no request %u", type);
    }
}

void answer_client(struct visit *visit) {
    SCOPED(buffer_free) struct buffer answer = WIRE_BODY;
    hutch_error error;
    hutch_status status = HUTCH_OK;
    if (!wire_receive(visit->socket, &visit->request)) {
        status = error_set(&error, HUTCH_SYSTEM, "cannot take the call: %m; run fewer at once");
    } else if (visit->request.type == WIRE_STOP) {
        visit_ask_to_stop(visit);
        return;
    } else {
        status = carry_out(visit, &answer, &error);
    }
    if (status == HUTCH_OK && answer.failed)
        status = error_no_memory(&error);
    /* The caller's stdin is let go before the caller goes on. */
    message_clear(&visit->request);
    if (status == HUTCH_OK)
        wire_send(visit->socket, WIRE_DONE, answer.data, answer.length, NULL, 0);
    else
        wire_send_error(visit->socket, &error);
}
