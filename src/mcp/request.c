#include "mcp/request.h"

#include <stdarg.h>
#include <stdio.h>

/* Tools and skills are fixed for a server's life, but the next server may have others. */
enum { CACHE_MILLISECONDS = 60000, MAX_ERROR_SIZE = 1200 };

static yyjson_mut_val *begin_reply(struct request *request, const char *member) {
    yyjson_mut_doc *out = request->out;
    request->reply = yyjson_mut_obj(out);
    yyjson_mut_obj_add_str(out, request->reply, "jsonrpc", "2.0");
    yyjson_mut_obj_add_val(out, request->reply, "id",
                           request->id ? yyjson_val_mut_copy(out, request->id)
                                       : yyjson_mut_null(out));
    return yyjson_mut_obj_add_obj(out, request->reply, member);
}

yyjson_mut_val *request_server_info(const struct request *request) {
    yyjson_mut_val *info = yyjson_mut_obj(request->out);
    yyjson_mut_obj_add_str(request->out, info, "name", "hutch");
    yyjson_mut_obj_add_str(request->out, info, "version", HUTCH_VERSION);
    return info;
}

yyjson_mut_val *request_succeed(struct request *request) {
    yyjson_mut_doc *out = request->out;
    yyjson_mut_val *result = begin_reply(request, "result");
    if (revision_is_modern(request->revision)) {
        yyjson_mut_obj_add_str(out, result, "resultType", "complete");
        yyjson_mut_obj_add_val(out, yyjson_mut_obj_add_obj(out, result, "_meta"),
                               META_KEY("serverInfo"), request_server_info(request));
    }
    return result;
}

yyjson_mut_val *request_succeed_cacheably(struct request *request) {
    yyjson_mut_val *result = request_succeed(request);
    if (revision_is_modern(request->revision)) {
        yyjson_mut_obj_add_uint(request->out, result, "ttlMs", CACHE_MILLISECONDS);
        yyjson_mut_obj_add_str(request->out, result, "cacheScope", "private");
    }
    return result;
}

yyjson_mut_val *request_fail(struct request *request, enum error_code code, const char *format,
                             ...) {
    char message[MAX_ERROR_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    request->error = code;
    yyjson_mut_val *error = begin_reply(request, "error");
    yyjson_mut_obj_add_int(request->out, error, "code", code);
    yyjson_mut_obj_add_strcpy(request->out, error, "message", message);
    return error;
}

void request_fail_with(struct request *request, const hutch_error *error) {
    request_fail(request, error->kind == HUTCH_INVALID ? INVALID_PARAMS : INTERNAL_ERROR, "%s",
                 error->message);
}

yyjson_val *request_meta(const struct request *request, const char *key) {
    return yyjson_obj_get(yyjson_obj_get(request->params, "_meta"), key);
}

const char *request_text(struct request *request, const char *key) {
    const char *text = value_text(yyjson_obj_get(request->params, key));
    if (!text)
        request_fail(request, INVALID_PARAMS, "%s needs '%s', a string", request->method, key);
    return text;
}

bool request_arguments(struct request *request, yyjson_val **arguments) {
    yyjson_val *given = yyjson_obj_get(request->params, "arguments");
    *arguments = yyjson_is_null(given) ? NULL : given;
    if (*arguments && !yyjson_is_obj(given))
        request_fail(request, INVALID_PARAMS, "'arguments' must be an object");
    return !request->error;
}
