/* Writes a result as JSON. */
#include "sandbox/result_json.h"

static const char *const status_names[] = {
    [HUTCH_EXITED] = "exited",   [HUTCH_SIGNALED] = "signaled", [HUTCH_TRAPPED] = "trapped",
    [HUTCH_TIMEOUT] = "timeout", [HUTCH_CPU] = "cpu",           [HUTCH_MEMORY] = "memory",
    [HUTCH_FUEL] = "fuel",       [HUTCH_STACK] = "stack",       [HUTCH_CANCELLED] = "cancelled",
    [HUTCH_ERROR] = "error",
};

const char *result_status_name(hutch_outcome status) {
    return status_names[status];
}

bool result_json_add_status(yyjson_mut_doc *doc, yyjson_mut_val *root, const hutch_result *result) {
    return yyjson_mut_obj_add_str(doc, root, "status", result_status_name(result->status)) &&
           yyjson_mut_obj_add_int(doc, root, "exit_code", result->exit_code) &&
           (!result->message || yyjson_mut_obj_add_str(doc, root, "message", result->message));
}

static double to_microseconds(double milliseconds) {
    return (double)(uint64_t)(milliseconds * 1000) / 1000;
}

static bool add_output(yyjson_mut_doc *doc, yyjson_mut_val *root, const hutch_result *result) {
    const hutch_output *out = &result->out, *err = &result->err;
    return yyjson_mut_obj_add_strn(doc, root, "stdout", out->size ? out->data : "", out->size) &&
           yyjson_mut_obj_add_strn(doc, root, "stderr", err->size ? err->data : "", err->size) &&
           yyjson_mut_obj_add_uint(doc, root, "stdout_bytes", out->total) &&
           yyjson_mut_obj_add_uint(doc, root, "stderr_bytes", err->total) &&
           yyjson_mut_obj_add_bool(doc, root, "truncated", result->truncated);
}

static bool add_isolation(yyjson_mut_doc *doc, yyjson_mut_val *root, const hutch_isolation *from) {
    yyjson_mut_val *object = yyjson_mut_obj_add_obj(doc, root, "isolation");
    bool added = yyjson_mut_obj_add_str(doc, object, "class", from->class_name) &&
                 yyjson_mut_obj_add_str(doc, object, "enforcer", from->enforcer) &&
                 yyjson_mut_obj_add_bool(doc, object, "wasm", from->wasm);
    yyjson_mut_val *list = yyjson_mut_obj_add_arr(doc, object, "unenforced");
    for (const char *const *name = from->unenforced; added && name && *name; name++)
        added = yyjson_mut_arr_add_str(doc, list, *name);
    return added && list;
}

bool result_json_add_explanations(yyjson_mut_doc *doc, yyjson_mut_val *root,
                                  const hutch_result *result) {
    yyjson_mut_val *denials = yyjson_mut_obj_add_arr(doc, root, "denials");
    yyjson_mut_val *notices = yyjson_mut_obj_add_arr(doc, root, "notices");
    bool added = denials && notices;
    for (size_t i = 0; added && i < result->denial_count; i++) {
        const hutch_denial *denial = &result->denials[i];
        yyjson_mut_val *object = yyjson_mut_arr_add_obj(doc, denials);
        added = yyjson_mut_obj_add_str(doc, object, "operation", denial->operation) &&
                yyjson_mut_obj_add_str(doc, object, "target", denial->target) &&
                yyjson_mut_obj_add_str(doc, object, "reason", denial->reason) &&
                yyjson_mut_obj_add_str(doc, object, "remedy", denial->remedy);
    }
    for (size_t i = 0; added && i < result->notice_count; i++)
        added = yyjson_mut_arr_add_str(doc, notices, result->notices[i]);
    return added;
}

bool result_json_add_duration(yyjson_mut_doc *doc, yyjson_mut_val *root,
                              const hutch_result *result) {
    return yyjson_mut_obj_add_real(doc, root, "duration_ms", to_microseconds(result->duration_ms));
}

bool result_json_add_usage(yyjson_mut_doc *doc, yyjson_mut_val *root, const hutch_result *result) {
    yyjson_mut_val *usage = yyjson_mut_obj_add_obj(doc, root, "usage");
    return yyjson_mut_obj_add_real(doc, usage, "cpu_ms", to_microseconds(result->cpu_ms)) &&
           (!result->step || yyjson_mut_obj_add_real(doc, usage, "compile_cpu_ms",
                                                     to_microseconds(result->compile_cpu_ms))) &&
           yyjson_mut_obj_add_uint(doc, usage, "peak_memory", result->peak_memory) &&
           (result->fuel < 0 ? yyjson_mut_obj_add_null(doc, usage, "fuel")
                             : yyjson_mut_obj_add_int(doc, usage, "fuel", result->fuel));
}

bool result_json_add_step(yyjson_mut_doc *doc, yyjson_mut_val *root, const hutch_result *result) {
    return (!result->step || yyjson_mut_obj_add_str(doc, root, "step", result->step)) &&
           (!result->state || yyjson_mut_obj_add_str(doc, root, "state", result->state));
}

bool result_json_add_images(yyjson_mut_doc *doc, yyjson_mut_val *root, const hutch_image *images,
                            size_t count) {
    yyjson_mut_val *list = count ? yyjson_mut_obj_add_arr(doc, root, "images") : NULL;
    bool added = true;
    for (size_t i = 0; added && i < count; i++) {
        yyjson_mut_val *image = yyjson_mut_arr_add_obj(doc, list);
        added = yyjson_mut_obj_add_str(doc, image, "mime_type", images[i].mime_type) &&
                yyjson_mut_obj_add_str(doc, image, "data", images[i].base64);
    }
    return added;
}

bool result_json_add_all(yyjson_mut_doc *doc, yyjson_mut_val *root, const hutch_result *result) {
    return result_json_add_status(doc, root, result) && add_output(doc, root, result) &&
           result_json_add_duration(doc, root, result) &&
           add_isolation(doc, root, &result->isolation) &&
           result_json_add_explanations(doc, root, result) &&
           result_json_add_usage(doc, root, result) && result_json_add_step(doc, root, result) &&
           result_json_add_images(doc, root, result->images, result->image_count);
}

char *result_json_write(const yyjson_mut_val *root) {
    /* Together, these two flags turn each invalid byte into U+FFFD. */
    yyjson_write_flag flags = YYJSON_WRITE_ESCAPE_UNICODE | YYJSON_WRITE_ALLOW_INVALID_UNICODE;
    return yyjson_mut_val_write(root, flags, NULL);
}

char *hutch_result_json(const hutch_result *result) {
    yyjson_mut_doc *doc = yyjson_mut_doc_new(NULL);
    yyjson_mut_val *root = yyjson_mut_obj(doc);
    char *json = result_json_add_all(doc, root, result) ? result_json_write(root) : NULL;
    yyjson_mut_doc_free(doc);
    return json;
}
