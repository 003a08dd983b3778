#include "mcp/methods.h"

#include "base/scope.h"
#include "base/text.h"
#include "mcp/prompts.h"
#include "mcp/tools.h"

static void describe_server(struct request *request, yyjson_mut_val *result) {
    yyjson_mut_doc *out = request->out;
    yyjson_mut_val *capabilities = yyjson_mut_obj_add_obj(out, result, "capabilities");
    yyjson_mut_obj_add_obj(out, capabilities, "tools");
    yyjson_mut_obj_add_obj(out, capabilities, "prompts");
    yyjson_mut_obj_add_obj(out, capabilities, "completions");
    yyjson_mut_obj_add_str(out, result, "instructions",
                           hutch_toolbox_instructions(request->server->toolbox));
}

static void initialize(struct request *request) {
    const char *wanted = request_text(request, "protocolVersion");
    if (!wanted)
        return;
    enum revision revision = revision_named(wanted);
    request->client->agreed = revision_is_legacy(revision) ? revision : NEWEST_LEGACY_REVISION;
    yyjson_mut_val *result = request_succeed(request);
    yyjson_mut_obj_add_str(request->out, result, "protocolVersion",
                           revision_name(request->client->agreed));
    yyjson_mut_obj_add_val(request->out, result, "serverInfo", request_server_info(request));
    describe_server(request, result);
}

static void discover(struct request *request) {
    yyjson_mut_val *result = request_succeed_cacheably(request);
    yyjson_mut_obj_add_val(request->out, result, "supportedVersions", revision_list(request->out));
    describe_server(request, result);
}

static void ping(struct request *request) {
    request_succeed(request);
}

enum era { LEGACY = 1, MODERN = 2 };

static const struct {
    const char *name;
    unsigned eras;
    void (*carry_out)(struct request *request);
} methods[] = {
    {"tools/call", LEGACY | MODERN, tools_begin_call},
    {"tools/list", LEGACY | MODERN, tools_list},
    {"prompts/list", LEGACY | MODERN, prompts_list},
    {"prompts/get", LEGACY | MODERN, prompts_get},
    {"completion/complete", LEGACY | MODERN, prompts_complete},
    {"initialize", LEGACY, initialize},
    {"ping", LEGACY, ping},
    {"server/discover", MODERN, discover},
};

static void take_notification(const struct request *request) {
    yyjson_val *id = yyjson_obj_get(request->params, "requestId");
    if (text_equal(request->method, "notifications/cancelled") && value_is_id(id))
        server_cancel(request->server,
                      (struct call_filter){.client = request->client->id, .id = id});
}

void methods_carry_out(struct request *request) {
    if (!request->id) {
        take_notification(request);
        return;
    }
    enum era era = revision_is_modern(request->revision) ? MODERN : LEGACY;
    for (size_t i = 0; i < COUNT(methods); i++)
        if (methods[i].eras & era && text_equal(request->method, methods[i].name)) {
            methods[i].carry_out(request);
            return;
        }
    request_fail(request, METHOD_NOT_FOUND, "unknown method '%s'; Hutch serves tools and prompts",
                 request->method);
}
