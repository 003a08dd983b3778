/* Runs a Wasm tool: parameters on stdin, one JSON object on stdout. */
#include <inttypes.h>

#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/units.h"
#include "sandbox/explain.h"
#include "tools/toolbox.h"

/* Room for an image, beyond the max_output that binds the text. */
#define MAX_REPLY_SIZE (32 * MEBIBYTE)

enum { MAX_NESTING = 64 };

static void free_result(hutch_result **result) {
    hutch_result_free(*result);
}

static void add_cut(struct reply *reply, const char *text, size_t size, uint64_t limit) {
    struct capture capture = capture_new(limit);
    capture_add(&capture, text, size);
    capture_finish(&capture);
    reply_add(reply, capture.kept.data, capture.kept.length);
    reply->content.failed |= capture.kept.failed;
    if (capture_is_cut(&capture)) {
        reply->truncated = true;
        reply_remark(reply, "The reply was truncated to %s; ask for less.",
                     units_format(&size_units, limit).text);
    }
    buffer_free(&capture.kept);
}

static void take_images(struct reply *reply, yyjson_val *images) {
    static const char base64[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";
    yyjson_arr_iter items = yyjson_arr_iter_with(images);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));) {
        hutch_image image = {json_text(item, "mime_type"), json_text(item, "data")};
        if (image.mime_type && text_starts(image.mime_type, "image/") && image.base64 &&
            !image.base64[strspn(image.base64, base64)])
            LIST_ADD(&reply->arena, &reply->images, image);
        else
            reply_remark(reply, "An image was left out: it needs a mime_type and base64 data.");
    }
}

/* Returns what is wrong with the tool's output, or NULL. */
static const char *take_output(struct reply *reply, const hutch_result *result, uint64_t limit) {
    if (result->out.total > result->out.size)
        return "it is over 32 MiB";
    const char *problem = NULL;
    yyjson_val *root = json_read(&reply->arena, result->out.data, result->out.size, &problem);
    yyjson_val *content = yyjson_obj_get(root, "content"),
               *metadata = yyjson_obj_get(root, "metadata");
    if (!yyjson_is_str(content))
        return problem ? problem : "it has no string \"content\"";
    if (json_is_deeper_than(root, MAX_NESTING))
        return arena_format(&reply->arena, "it nests more than %d levels", MAX_NESTING);
    add_cut(reply, yyjson_get_str(content), yyjson_get_len(content), limit);
    reply->shown.is_error = yyjson_is_true(yyjson_obj_get(root, "is_error"));
    reply->truncated |= yyjson_is_true(yyjson_obj_get(metadata, "truncated"));
    if (yyjson_is_obj(metadata))
        reply->metadata = yyjson_val_mut_copy(reply->document, metadata);
    take_images(reply, yyjson_obj_get(root, "images"));
    return NULL;
}

static const char *path_parameter(yyjson_val *parameters) {
    const char *path = json_text(parameters, "file_path");
    path = path ? path : json_text(parameters, "path");
    /* "~" is the guest's home, which no rule about the work dir explains. */
    return path && *path && !text_starts(path, "~/") && strlen(path) < PATH_MAX ? path : NULL;
}

hutch_status run_wasm_tool(const struct invocation *invocation, hutch_error *err) {
    const struct tool *tool = invocation->tool;
    hutch_sandbox *sandbox = invocation->toolbox->sandbox;
    struct reply *reply = invocation->reply;
    hutch_call *call = invocation->call;
    const char *path = tool->module.built_in_cache ? path_parameter(invocation->parameters) : NULL;
    hutch_denial denial;
    if (path && !tool->shown.read_only &&
        explain_is_misplaced(sandbox, &reply->arena, path, &denial)) {
        reply_refuse(reply, "%s is outside the sandbox's grants.", path);
        reply_take_outcome(reply,
                           &(hutch_result){.exit_code = 1, .denials = &denial, .denial_count = 1});
        return HUTCH_OK;
    }

    const char *input = json_write(&reply->arena, invocation->parameters);
    hutch_call_set_stdin(call, input, strlen(input));
    call->module = tool->module;
    call->max_capture = MAX_REPLY_SIZE;
    struct limits limits = sandbox->limits;
    limits_lower(&limits, &tool->module.ceiling);
    if (tool->module.built_in_cache && limits.output != UNLIMITED)
        TRY(hutch_call_set(call, "env",
                           arena_format(&reply->arena, "HUTCH_MAX_OUTPUT=%" PRIu64, limits.output),
                           err));
    if (call->module.ceiling.timeout == UNLIMITED)
        call->module.ceiling.timeout = toolbox_timeout(invocation->toolbox, NULL);
    SCOPED(free_result) hutch_result *result = NULL;
    /* Models send edits of one file at once, and each would replace what the others wrote. */
    bool edits = tool->shown.in_order && !tool->shown.read_only;
    if (edits)
        pthread_mutex_lock(&invocation->toolbox->editing_lock);
    hutch_status status = hutch_sandbox_run(sandbox, call, &result, err);
    if (edits)
        pthread_mutex_unlock(&invocation->toolbox->editing_lock);
    TRY(status);

    const char *problem = take_output(reply, result, limits.output);
    if (problem) {
        add_cut(reply, result->err.data, result->err.size, invocation->toolbox->page_size);
        reply->shown.is_error = true;
        if (result->status == HUTCH_EXITED)
            reply_remark(reply, "The tool's output is not a JSON object with \"content\": %s",
                         problem);
    }
    if (path && reply->shown.is_error)
        explain_path(sandbox, path, result);
    /* A search says how many hidden files it passed; naming each would invite asking for them. */
    if (tool->shown.in_order && !reply->shown.is_error)
        result->denial_count = 0;
    reply_take_outcome(reply, result);
    return HUTCH_OK;
}
