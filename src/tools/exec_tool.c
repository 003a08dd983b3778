/* The `exec` tool: runs a snippet. */
#include "base/error.h"
#include "base/scope.h"
#include "lang/snippet.h"
#include "tools/toolbox.h"

static void take_images(const hutch_result *result, struct reply *reply) {
    for (size_t i = 0; i < result->image_count; i++)
        LIST_ADD(&reply->arena, &reply->images,
                 (hutch_image){arena_text(&reply->arena, result->images[i].mime_type),
                               arena_text(&reply->arena, result->images[i].base64)});
}

static hutch_status take_variables(yyjson_val *variables, hutch_call *call, hutch_error *err) {
    SCRATCH_ARENA(arena);
    size_t index, count;
    yyjson_val *key, *value;
    yyjson_obj_foreach(variables, index, count, key, value) {
        const char *name = yyjson_get_str(key);
        if (!*name || strchr(name, '=') || !yyjson_is_str(value))
            return error_set(err, HUTCH_INVALID,
                             "env: '%.80s' is not a variable's name with a string as its value",
                             name);
        /* Never the bare name, which would pass the host's value on. */
        TRY(hutch_call_set(call, "env", arena_format(&arena, "%s=%s", name, yyjson_get_str(value)),
                           err));
    }
    return HUTCH_OK;
}

static hutch_status take_parameters(yyjson_val *parameters, hutch_call *call, hutch_error *err) {
    SCRATCH_ARENA(arena);
    text_list compile_args = {0};
    yyjson_arr_iter words = yyjson_arr_iter_with(yyjson_obj_get(parameters, "compile_args"));
    for (yyjson_val *word; (word = yyjson_arr_iter_next(&words));)
        LIST_ADD(&arena, &compile_args, yyjson_get_str(word));
    LIST_ADD(&arena, &compile_args, NULL);
    if (arena.failed)
        return error_no_memory(err);
    yyjson_val *code = yyjson_obj_get(parameters, "code");
    yyjson_val *input = yyjson_obj_get(parameters, "stdin");
    hutch_snippet snippet = {
        .language = json_text(parameters, "language"),
        .code = yyjson_get_str(code),
        .size = yyjson_get_len(code),
        .compile_args = compile_args.at,
        .keep_state = yyjson_is_true(yyjson_obj_get(parameters, "keep_state")),
    };
    hutch_call_set_stdin(call, yyjson_get_str(input), yyjson_get_len(input));
    TRY(take_variables(yyjson_obj_get(parameters, "env"), call, err));
    return snippet_attach(call, &snippet, err);
}

static hutch_status run(const struct invocation *invocation, hutch_error *err) {
    hutch_toolbox *toolbox = invocation->toolbox;
    hutch_call *call = invocation->call;
    struct reply *reply = invocation->reply;
    hutch_error error;
    if (take_parameters(invocation->parameters, call, &error) != HUTCH_OK) {
        reply_refuse(reply, "%s", error.message);
        return HUTCH_OK;
    }
    uint64_t timeout =
        toolbox_timeout(toolbox, yyjson_obj_get(invocation->parameters, "timeout_secs"));
    call->module.ceiling.timeout = timeout;
    call->script_dir = sandbox_current_dir(toolbox->sandbox);

    SCOPED(job_drop) struct job *job = job_new(toolbox->sandbox);
    if (!job)
        return error_no_memory(err);
    job_run(job, call);
    if (!job->result && job->error.kind == HUTCH_SYSTEM)
        return error_set(err, job->error.kind, "%s", job->error.message);
    if (!job->result) {
        reply_refuse(reply, "%s", job->error.message);
        return HUTCH_OK;
    }
    bool needs_longer =
        job->result->status == HUTCH_TIMEOUT && timeout < toolbox->sandbox->limits.timeout;
    take_images(job->result, reply);
    toolbox_show_output(toolbox, &job, reply);
    if (reply->images.count)
        reply_remark(reply, "%zu figure%s attached", reply->images.count,
                     reply->images.count == 1 ? " is" : "s are");
    if (needs_longer)
        reply_remark(reply, "To let a snippet run on, raise timeout_secs.");
    return HUTCH_OK;
}

const struct tool exec_tool = {
    .shown =
        {
            .name = "exec",
            .description =
                "Runs a snippet of code in the sandbox and returns its stdout and stderr together. "
                "It starts in the work dir and can import from there. Rust and C need a main. With "
                "keep_state, Python and JavaScript work as a notebook does: variables last between "
                "such calls, the last expression is shown, and Matplotlib figures come back as "
                "images.",
            .input_schema =
                "{\"type\":\"object\",\"required\":[\"language\",\"code\"],\"properties\":{"
                "\"language\":{\"type\":\"string\",\"description\":\"python, javascript, "
                "typescript, rust, c, command (bash) or wasm (the text format)\"},"
                "\"code\":{\"type\":\"string\",\"description\":\"The source\"},"
                "\"stdin\":{\"type\":\"string\",\"description\":\"Its input; empty by default\"},"
                "\"env\":{\"type\":\"object\",\"additionalProperties\":{\"type\":\"string\"},"
                "\"description\":\"Environment variables for this call\"},"
                "\"compile_args\":{\"type\":\"array\",\"items\":{\"type\":\"string\"},"
                "\"description\":\"More arguments for the C or Rust compiler\"},"
                "\"timeout_secs\":{\"type\":\"number\",\"exclusiveMinimum\":0,\"description\":"
                "\"When to stop it; 60 unless the policy sets a timeout\"},"
                "\"keep_state\":{\"type\":\"boolean\",\"description\":\"Share variables with the "
                "other keep_state calls of this language\"}}}",
        },
    .run = run,
};
