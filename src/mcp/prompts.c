#include "mcp/prompts.h"

#include "base/scope.h"
#include "base/text.h"

/* A prompt has only named arguments, so this one carries the text for $ARGUMENTS. */
static const hutch_skill_argument free_text = {.name = "arguments",
                                               .description = "What to apply the skill to"};

static const hutch_skills *skills_of(const struct request *request) {
    return hutch_toolbox_skills(request->server->toolbox);
}

static const hutch_skill_argument *argument_at(const hutch_skill *skill, size_t index) {
    if (skill->argument_count == 0)
        return index == 0 ? &free_text : NULL;
    return index < skill->argument_count ? &skill->arguments[index] : NULL;
}

static const hutch_skill *find_skill(struct request *request, yyjson_val *name) {
    const hutch_skill *skill;
    for (size_t i = 0; (skill = hutch_skills_at(skills_of(request), i)); i++)
        if (yyjson_equals_str(name, skill->name))
            return skill;
    request_fail(request, INVALID_PARAMS, "no prompt is named '%s'; prompts/list names them",
                 yyjson_is_str(name) ? yyjson_get_str(name) : "");
    return NULL;
}

static const hutch_skill_argument *find_argument(struct request *request, const hutch_skill *skill,
                                                 yyjson_val *name, yyjson_val *value) {
    const hutch_skill_argument *argument;
    for (size_t i = 0; (argument = argument_at(skill, i)); i++)
        if (yyjson_equals_str(name, argument->name))
            break;
    if (!argument)
        request_fail(request, INVALID_PARAMS, "the prompt '%s' has no argument '%s'", skill->name,
                     yyjson_is_str(name) ? yyjson_get_str(name) : "");
    else if (!value_text(value))
        request_fail(request, INVALID_PARAMS, "the argument '%s' must be a string", argument->name);
    return request->error ? NULL : argument;
}

void prompts_list(struct request *request) {
    yyjson_mut_doc *out = request->out;
    yyjson_mut_val *list =
        yyjson_mut_obj_add_arr(out, request_succeed_cacheably(request), "prompts");
    const hutch_skill *skill;
    for (size_t i = 0; (skill = hutch_skills_at(skills_of(request), i)); i++) {
        yyjson_mut_val *prompt = value_append_object(out, list, "name", skill->name);
        yyjson_mut_obj_add_str(out, prompt, "description", skill->description);
        yyjson_mut_val *arguments = yyjson_mut_obj_add_arr(out, prompt, "arguments");
        const hutch_skill_argument *argument;
        for (size_t j = 0; (argument = argument_at(skill, j)); j++) {
            yyjson_mut_val *entry = value_append_object(out, arguments, "name", argument->name);
            yyjson_mut_obj_add_str(out, entry, "description", argument->description);
            yyjson_mut_obj_add_bool(out, entry, "required", argument->required);
        }
    }
}

/* Lists the request's arguments as hutch_skills_render takes them. */
static bool list_words(struct request *request, const hutch_skill *skill, text_list *words) {
    yyjson_val *given;
    if (!request_arguments(request, &given))
        return false;
    yyjson_obj_iter names = yyjson_obj_iter_with(given);
    for (yyjson_val *name; (name = yyjson_obj_iter_next(&names));) {
        yyjson_val *value = yyjson_obj_iter_get_val(name);
        const hutch_skill_argument *argument = find_argument(request, skill, name, value);
        if (!argument)
            return false;
        /* A client's form sends an empty text for a field that was left blank. */
        if (yyjson_get_len(value) == 0)
            continue;
        const char *text = yyjson_get_str(value);
        LIST_ADD(request->arena, words,
                 argument == &free_text
                     ? text
                     : arena_format(request->arena, "%s=%s", argument->name, text));
    }
    LIST_ADD(request->arena, words, NULL);
    return !request->arena->failed;
}

void prompts_get(struct request *request) {
    const hutch_skill *skill = find_skill(request, yyjson_obj_get(request->params, "name"));
    text_list words = {0};
    if (!skill || !list_words(request, skill, &words))
        return;
    SCOPED(drop_text) char *text = NULL;
    hutch_error error;
    if (hutch_skills_render(skills_of(request), skill->name, words.at, &text, &error) != HUTCH_OK) {
        request_fail_with(request, &error);
        return;
    }
    yyjson_mut_doc *out = request->out;
    yyjson_mut_val *result = request_succeed(request);
    yyjson_mut_obj_add_str(out, result, "description", skill->description);
    yyjson_mut_val *message =
        value_append_object(out, yyjson_mut_obj_add_arr(out, result, "messages"), "role", "user");
    yyjson_mut_val *content = yyjson_mut_obj_add_obj(out, message, "content");
    yyjson_mut_obj_add_str(out, content, "type", "text");
    yyjson_mut_obj_add_strcpy(out, content, "text", text);
}

void prompts_complete(struct request *request) {
    yyjson_val *reference = yyjson_obj_get(request->params, "ref");
    yyjson_val *typed = yyjson_obj_get(request->params, "argument");
    yyjson_val *start = yyjson_obj_get(typed, "value");
    const hutch_skill *skill = find_skill(request, yyjson_obj_get(reference, "name"));
    const hutch_skill_argument *argument =
        skill ? find_argument(request, skill, yyjson_obj_get(typed, "name"), start) : NULL;
    if (!argument)
        return;
    yyjson_mut_doc *out = request->out;
    yyjson_mut_val *values = yyjson_mut_obj_add_arr(
        out, yyjson_mut_obj_add_obj(out, request_succeed(request), "completion"), "values");
    if (argument->initial && *argument->initial &&
        text_starts(argument->initial, value_text(start)))
        yyjson_mut_arr_add_str(out, values, argument->initial);
}
