#include "policy/policy_json.h"

#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/settings.h"

/* Numbers are read raw, so one parser gives them the same meaning here as in a flag. */
static const char *scalar_text(struct arena *arena, yyjson_val *value) {
    if (yyjson_is_bool(value))
        return yyjson_get_bool(value) ? "true" : "false";
    if (yyjson_is_raw(value))
        return arena_slice(arena, yyjson_get_raw(value), yyjson_get_len(value));
    const char *text = yyjson_get_str(value);
    return text && strlen(text) == yyjson_get_len(value) ? text : NULL;
}

static hutch_status load_scalar(hutch_policy *policy, const struct setting *setting,
                                yyjson_val *value, hutch_error *err) {
    const char *text = scalar_text(&policy->arena, value);
    bool wants_string = setting->type != SETTING_QUANTITY && setting->type != SETTING_SWITCH;
    if (text && (!wants_string || yyjson_is_str(value) || setting->type == SETTING_PORTS))
        return hutch_policy_set(policy, setting->shown.key, text, err);
    if (yyjson_is_str(value))
        return error_set(err, HUTCH_INVALID, "%s cannot hold a NUL character", setting->shown.key);
    const char *expected = setting->shown.repeats ? "a list of strings" : "a string";
    if (!wants_string)
        expected = setting->units ? "a number, a string with a unit, or \"none\"" : "true or false";
    return error_set(err, HUTCH_INVALID, "%s takes %s", setting->shown.key, expected);
}

static hutch_status load_variables(hutch_policy *policy, yyjson_val *object, hutch_error *err) {
    struct arena *arena = &policy->arena;
    yyjson_obj_iter members = yyjson_obj_iter_with(object);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        const char *name = scalar_text(arena, key);
        const char *value = scalar_text(arena, yyjson_obj_iter_get_val(key));
        if (!name || strchr(name, '=') || !value)
            return error_set(err, HUTCH_INVALID,
                             "env: '%.80s' must be a name without '=', and its value a string",
                             yyjson_get_str(key));
        TRY(hutch_policy_set(policy, "env", arena_format(arena, "%s=%s", name, value), err));
    }
    return HUTCH_OK;
}

hutch_status policy_load_member(hutch_policy *policy, yyjson_val *key, uint64_t *seen,
                                hutch_error *err) {
    const char *name = scalar_text(&policy->arena, key);
    const struct setting *setting;
    TRY(setting_find(name ? name : "\\u0000", &setting, err));
    if (*seen & setting_bit(setting))
        return error_set(err, HUTCH_INVALID, "%s is given twice; keep one", setting->shown.key);
    *seen |= setting_bit(setting);

    yyjson_val *value = yyjson_obj_iter_get_val(key);
    if (setting->type == SETTING_ENV && yyjson_is_obj(value))
        return load_variables(policy, value, err);
    if (!setting->shown.repeats || !yyjson_is_arr(value))
        return load_scalar(policy, setting, value, err);
    yyjson_arr_iter items = yyjson_arr_iter_with(value);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));)
        TRY(load_scalar(policy, setting, item, err));
    return HUTCH_OK;
}

/* Strings are parsed in place, so a key's address tells where it stood. */
static hutch_status load_text(hutch_policy *policy, char *text, size_t size, size_t *place,
                              hutch_error *err) {
    yyjson_read_flag flags = YYJSON_READ_INSITU | YYJSON_READ_NUMBER_AS_RAW |
                             YYJSON_READ_ALLOW_COMMENTS | YYJSON_READ_ALLOW_TRAILING_COMMAS;
    yyjson_read_err problem;
    yyjson_doc *document = yyjson_read_opts(text, size, flags, NULL, &problem);
    if (!document) {
        *place = problem.pos;
        return error_set(err, HUTCH_INVALID, "%s; a policy is a JSON object in UTF-8", problem.msg);
    }
    yyjson_val *root = yyjson_doc_get_root(document);
    hutch_status status = HUTCH_OK;
    if (!yyjson_is_obj(root))
        status = error_set(err, HUTCH_INVALID, "a policy is a JSON object, as in {\"timeout\": 2}");
    uint64_t seen = 0;
    yyjson_obj_iter members = yyjson_obj_iter_with(root);
    for (yyjson_val *key; status == HUTCH_OK && (key = yyjson_obj_iter_next(&members));) {
        *place = (size_t)(yyjson_get_str(key) - text) - 1;
        status = policy_load_member(policy, key, &seen, err);
    }
    yyjson_doc_free(document);
    return status;
}

hutch_status policy_load_json(hutch_policy *policy, const char *source, const char *json,
                              size_t size, hutch_error *err) {
    if (size > POLICY_MAX_SIZE)
        return error_set(err, HUTCH_LIMIT, "%s: a policy may be at most 1 MiB", source);
    size_t mark = text_bom_size(json, size);
    json += mark;
    size -= mark;
    SCOPED(drop_text) char *text = calloc(1, size + YYJSON_PADDING_SIZE);
    if (!text)
        return error_no_memory(err);
    memcpy(text, json, size);

    hutch_policy before = *policy;
    hutch_error cause;
    size_t place = 0, line = 1, column = 1;
    if (load_text(policy, text, size, &place, &cause) == HUTCH_OK)
        return HUTCH_OK;
    /* Lists only grow, so the old lengths bring back the old values. */
    before.arena = policy->arena;
    *policy = before;
    yyjson_locate_pos(json, size, place, &line, &column, NULL);
    return error_set(err, cause.kind, "%s:%zu:%zu: %s", source, line, column, cause.message);
}

hutch_status hutch_policy_load_json(hutch_policy *policy, const char *json, size_t size,
                                    hutch_error *err) {
    return policy_load_json(policy, "policy", json, size, err);
}
