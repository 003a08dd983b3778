#include "mcp/envelope.h"

#include "base/text.h"

enum { MAX_NESTING = 64 };

static void check_label(struct request *request, const char *header, const char *label,
                        const char *in_body) {
    if (!request->error && in_body && !(label && text_equal(label, in_body)))
        request_fail(request, HEADER_MISMATCH, "the %s header must be '%s', as in the body", header,
                     in_body);
}

static void refuse_revision(struct request *request, const char *name) {
    yyjson_mut_doc *out = request->out;
    yyjson_mut_val *error =
        request_fail(request, UNSUPPORTED_REVISION, "unsupported protocol version '%s'", name);
    yyjson_mut_val *data = yyjson_mut_obj_add_obj(out, error, "data");
    yyjson_mut_obj_add_val(out, data, "supported", revision_list(out));
    yyjson_mut_obj_add_strcpy(out, data, "requested", name);
}

static void check_modern(struct request *request, const char *version,
                         const struct labels *labels) {
    if (!version || !yyjson_is_obj(request_meta(request, META_KEY("clientCapabilities")))) {
        request_fail(request, INVALID_PARAMS,
                     "params._meta needs %s and %s; or else begin with 'initialize'%s",
                     META_KEY("protocolVersion"), META_KEY("clientCapabilities"),
                     labels ? " and send its Mcp-Session-Id" : "");
        return;
    }
    if (labels)
        check_label(request, "MCP-Protocol-Version", labels->revision, version);
    request->revision = revision_named(version);
    if (!request->error && !request->revision)
        refuse_revision(request, version);
    if (labels) {
        check_label(request, "Mcp-Method", labels->method, request->method);
        if (text_equal(request->method, "tools/call") || text_equal(request->method, "prompts/get"))
            check_label(request, "Mcp-Name", labels->name,
                        value_text(yyjson_obj_get(request->params, "name")));
    }
}

static void find_revision(struct request *request, const struct labels *labels) {
    const char *version = value_text(request_meta(request, META_KEY("protocolVersion")));
    const char *label = labels ? labels->revision : NULL;
    bool legacy_is_open = request->client->agreed || text_equal(request->method, "initialize") ||
                          text_equal(request->method, "ping");
    if (revision_is_modern(revision_named(label)) ||
        (version ? !revision_is_legacy(revision_named(version)) : !legacy_is_open))
        check_modern(request, version, labels);
    else if (!legacy_is_open)
        request_fail(request, INVALID_REQUEST, "protocol version %s begins with 'initialize'",
                     version);
    else if (label && !revision_named(label))
        refuse_revision(request, label);
    else
        request->revision = request->client->agreed;
}

bool envelope_open(struct request *request, yyjson_val *message, const struct labels *labels) {
    yyjson_val *id = yyjson_obj_get(message, "id"), *method = yyjson_obj_get(message, "method");
    yyjson_val *params = yyjson_obj_get(message, "params");
    /* Hutch asks nothing of clients, and to answer a stray response could start a loop. */
    if (!method && (yyjson_obj_get(message, "result") || yyjson_obj_get(message, "error")))
        return false;
    request->id = value_is_id(id) ? id : NULL;
    request->method = value_text(method);
    request->params = params;
    if (!yyjson_equals_str(yyjson_obj_get(message, "jsonrpc"), "2.0") || !request->method)
        request_fail(request, INVALID_REQUEST,
                     "a request is an object with \"jsonrpc\": \"2.0\" and a 'method'");
    else if (id != request->id)
        request_fail(request, INVALID_REQUEST, "'id' must be a string or a number");
    else if (json_is_deeper_than(message, MAX_NESTING))
        request_fail(request, INVALID_REQUEST, "a message may nest at most %d levels", MAX_NESTING);
    else if (id && params && !yyjson_is_obj(params) && !yyjson_is_null(params))
        request_fail(request, INVALID_PARAMS, "'params' must be an object");
    else if (id)
        find_revision(request, labels);
    request->malformed = request->error != NO_ERROR;
    return !request->malformed;
}
