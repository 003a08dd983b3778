#include "mcp/tools.h"

#include <string.h>

#include "tools/tool_call.h"

/* The annotation would ask clients for headers that Hutch does not check against the body. */
static void drop_header_annotations(yyjson_mut_val *schema) {
    yyjson_mut_obj_remove_key(schema, "x-mcp-header");
    yyjson_mut_obj_iter keys = yyjson_mut_obj_iter_with(yyjson_mut_obj_get(schema, "properties"));
    for (yyjson_mut_val *key; (key = yyjson_mut_obj_iter_next(&keys));)
        drop_header_annotations(yyjson_mut_obj_iter_get_val(key));
}

static yyjson_mut_val *schema_of(struct request *request, const hutch_tool *tool) {
    const char *problem, *text = tool->input_schema;
    yyjson_mut_val *schema =
        yyjson_val_mut_copy(request->out, json_read(request->arena, text, strlen(text), &problem));
    drop_header_annotations(schema);
    return schema;
}

void tools_list(struct request *request) {
    yyjson_mut_doc *out = request->out;
    yyjson_mut_val *list = yyjson_mut_obj_add_arr(out, request_succeed_cacheably(request), "tools");
    const hutch_tool *tool;
    for (size_t i = 0; (tool = hutch_toolbox_tool_at(request->server->toolbox, i)); i++) {
        yyjson_mut_val *entry = value_append_object(out, list, "name", tool->name);
        yyjson_mut_obj_add_str(out, entry, "description", tool->description);
        yyjson_mut_obj_add_val(out, entry, "inputSchema", schema_of(request, tool));
        yyjson_mut_val *hints = yyjson_mut_obj_add_obj(out, entry, "annotations");
        yyjson_mut_obj_add_bool(out, hints, "readOnlyHint", tool->read_only);
        yyjson_mut_obj_add_bool(out, hints, "destructiveHint", !tool->read_only);
        yyjson_mut_obj_add_bool(out, hints, "openWorldHint", tool->open_world);
    }
}

void tools_begin_call(struct request *request) {
    const char *name = request_text(request, "name");
    yyjson_val *arguments, *token = request_meta(request, "progressToken");
    if (!name || !request_arguments(request, &arguments))
        return;
    struct pending_call *call = &request->call;
    call->client = request->client->id;
    call->id = request->id;
    const hutch_tool *tool;
    for (size_t i = 0; (tool = hutch_toolbox_tool_at(request->server->toolbox, i)); i++) {
        if (strcmp(tool->name, name) == 0) {
            call->in_order = tool->in_order;
            call->read_only = tool->read_only;
        }
    }
    /* A notebook's cells build on each other, and on the files that were written before them. */
    if (strcmp(name, "exec") == 0)
        call->in_order = yyjson_is_true(yyjson_obj_get(arguments, "keep_state"));
    call->progress_token = value_is_id(token) ? token : NULL;
    hutch_error error;
    if (hutch_tool_call_new(name, NULL, 0, &call->tool, &error) != HUTCH_OK) {
        request_fail_with(request, &error);
        return;
    }
    call->tool->parsed = arguments;
    if (!server_admit(request->server, call)) {
        hutch_tool_call_free(call->tool);
        call->tool = NULL;
        request_fail(request, SERVER_BUSY,
                     "%d calls are under way; wait for one to end, or cancel one",
                     MAX_PENDING_CALLS);
    }
}

static void reply_with(struct request *request, const hutch_tool_result *tool_result) {
    yyjson_mut_doc *out = request->out;
    yyjson_mut_val *result = request_succeed(request);
    yyjson_mut_val *content = yyjson_mut_obj_add_arr(out, result, "content");
    yyjson_mut_obj_add_str(out, value_append_object(out, content, "type", "text"), "text",
                           tool_result->content);
    for (size_t i = 0; i < tool_result->image_count; i++) {
        yyjson_mut_val *block = value_append_object(out, content, "type", "image");
        yyjson_mut_obj_add_str(out, block, "mimeType", tool_result->images[i].mime_type);
        yyjson_mut_obj_add_str(out, block, "data", tool_result->images[i].base64);
    }
    yyjson_mut_obj_add_bool(out, result, "isError", tool_result->is_error);
    /* The toolbox writes it as one line, so it goes out unparsed. */
    if (request->revision >= REVISION_2025_06_18)
        yyjson_mut_obj_add_val(out, result, "structuredContent",
                               yyjson_mut_raw(out, tool_result->json));
}

void tools_finish_call(struct request *request) {
    hutch_error error;
    hutch_status status =
        server_run(request->server, &request->call, &request->tool_result, &error);
    hutch_tool_call_free(request->call.tool);
    request->call.tool = NULL;
    if (request->call.cancelled)
        return;
    if (status == HUTCH_OK)
        reply_with(request, request->tool_result);
    else
        request_fail_with(request, &error);
}
