/* The `skill` tool. */
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "skills/skills.h"
#include "survey/survey.h"
#include "tools/toolbox.h"

static const hutch_skill *skill_named(const hutch_skills *skills, const char *name) {
    const struct skill *skill;
    return skills_find(skills, name, &skill, NULL) == HUTCH_OK ? &skill->about : NULL;
}

static bool starts_argument(const hutch_skill *skill, const char *text) {
    for (size_t i = 0; skill && i < skill->argument_count; i++)
        if (text_starts(text, skill->arguments[i].name) &&
            text[strlen(skill->arguments[i].name)] == '=')
            return true;
    return false;
}

/* `args` is an object of named arguments, or text in which each "name=" starts one. */
static text_list arguments_of(struct arena *arena, const hutch_skill *skill, yyjson_val *given) {
    text_list arguments = {0};
    for (const char *start = yyjson_get_str(given), *at = start; at; at = *at ? at + 1 : NULL) {
        if (*at && (*at != ' ' || !starts_argument(skill, at + 1)))
            continue;
        LIST_ADD(arena, &arguments, arena_slice(arena, start, (size_t)(at - start)));
        start = at + 1;
    }
    yyjson_obj_iter members = yyjson_obj_iter_with(given);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        yyjson_val *value = yyjson_obj_iter_get_val(key);
        if (!yyjson_is_null(value))
            LIST_ADD(arena, &arguments,
                     arena_format(arena, "%s=%s", yyjson_get_str(key),
                                  yyjson_is_str(value) ? yyjson_get_str(value)
                                                       : json_write(arena, value)));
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
    const hutch_skill *skill = skill_named(skills, name);
    /* Skills are read on the host, so what the policy hides must be refused here. */
    if (skill) {
        const char *path =
            file_resolve(&reply->arena, skill->dir, file && *file ? file : "SKILL.md", NULL);
        struct verdict verdict =
            survey_judge(&invocation->toolbox->sandbox->view, &reply->arena, path, false);
        if (!verdict.allowed && path_below(skill->dir, path)) {
            reply_refuse(reply, "Cannot read %s: %s.", path, verdict.reason);
            return HUTCH_OK;
        }
    }
    text_list arguments =
        arguments_of(&reply->arena, skill, yyjson_obj_get(invocation->parameters, "args"));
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
