/* The `skill` tool. */
#include "base/scope.h"
#include "base/text.h"
#include "tools/toolbox.h"

/* `args` is free text, or an object of named arguments. */
static text_list arguments_of(struct arena *arena, yyjson_val *given) {
    text_list arguments = {0};
    if (yyjson_is_str(given))
        LIST_ADD(arena, &arguments, yyjson_get_str(given));
    yyjson_obj_iter members = yyjson_obj_iter_with(given);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        yyjson_val *value = yyjson_obj_iter_get_val(key);
        LIST_ADD(
            arena, &arguments,
            arena_format(arena, "%s=%s", yyjson_get_str(key),
                         yyjson_is_str(value) ? yyjson_get_str(value) : json_write(arena, value)));
    }
    LIST_ADD(arena, &arguments, NULL);
    return arguments;
}

static hutch_status run(const struct invocation *invocation, hutch_error *err) {
    (void)err;
    const hutch_skills *skills = invocation->toolbox->skills;
    struct reply *reply = invocation->reply;
    const char *name = json_text(invocation->parameters, "skill"),
               *file = json_text(invocation->parameters, "file");
    text_list arguments =
        arguments_of(&reply->arena, yyjson_obj_get(invocation->parameters, "args"));
    SCOPED(drop_text) char *text = NULL;
    hutch_error error = {.message = "out of memory"};
    if (text_equal(name, "list"))
        hutch_skills_summary(skills, &text, &error);
    else if (file && *file)
        hutch_skills_read_file(skills, name, file, &text, &error);
    else if (!reply->arena.failed)
        hutch_skills_render(skills, name, arguments.at, &text, &error);
    if (text)
        reply_add(reply, text, strlen(text));
    else
        reply_refuse(reply, "%s", error.message);
    return HUTCH_OK;
}

const struct tool skill_tool = {
    .shown =
        {
            .name = "skill",
            .description =
                "Loads a skill: instructions for one kind of task, to follow with the other tools. "
                "The name 'list' shows the skills and their arguments.",
            .input_schema =
                "{\"type\":\"object\",\"required\":[\"skill\"],\"properties\":{"
                "\"skill\":{\"type\":\"string\",\"description\":\"A skill's name, or 'list'\"},"
                "\"args\":{\"type\":[\"object\",\"string\"],\"description\":\"Named arguments, or "
                "free text\"},"
                "\"file\":{\"type\":\"string\",\"description\":\"Read this file of the skill's "
                "folder instead\"}}}",
            .read_only = true,
        },
    .run = run,
};
