/* A SKILL.md and its arguments; or a tool's manifest, its parameters and its output. */
#include <fcntl.h>

#include "base/file.h"
#include "idle_sandbox.h"
#include "skills/text_file.h"
#include "tools/toolbox.h"

#define SKILL_DIR SCRATCH "/skills/s"
#define TOOL_DIR SCRATCH "/tools/t"

static hutch_skills *load_skill(struct reader text) {
    static const char *dir = SKILL_DIR;
    hutch_skills *skills;
    hutch_error err;
    write_file(SKILL_DIR "/SKILL.md", text);
    REQUIRE(hutch_skills_load(&(hutch_policy){.skill_dirs = {&dir, 1}}, &skills, &err) == HUTCH_OK);
    REQUIRE(hutch_skills_at(skills, 0) || hutch_skills_warning_at(skills, 0));
    return skills;
}

/* What a model gets of the skill, or NULL if it is refused. */
static const char *read_skill(struct reader text, const text_list *words, struct arena *arena) {
    hutch_skills *skills = load_skill(text);
    const hutch_skill *skill = hutch_skills_at(skills, 0);
    SCOPED(drop_text) char *summary = NULL, *rendered = NULL, *file = NULL;
    hutch_error err;
    REQUIRE(hutch_skills_summary(skills, &summary, &err) == HUTCH_OK && is_utf8(summary));
    if (skill) {
        REQUIRE(*skill->name && !strchr(skill->name, '\n') && !strchr(skill->description, '\n'));
        if (succeeded(hutch_skills_render(skills, skill->name, words->at, &rendered, &err), &err))
            REQUIRE(is_utf8(rendered));
        if (*words->at &&
            succeeded(hutch_skills_read_file(skills, skill->name, *words->at, &file, &err), &err))
            REQUIRE(is_utf8(file) && strstr(*words->at, "SKILL.md"));
    }
    hutch_skills_free(skills);
    return rendered ? arena_format(arena, "%s%s", summary, rendered) : NULL;
}

static void check_skill(struct reader *input, struct arena *arena) {
    struct reader text = next_part(input, arena);
    text_list words = {0};
    while (input->left)
        LIST_ADD(arena, &words, next_text(input, arena));
    LIST_ADD(arena, &words, NULL);
    const char *plain = read_skill(text, &words, arena);
    if (!plain || *text.at != '-' || memchr(text.at, '\r', text.left))
        return;
    SCOPED(buffer_free) struct buffer from_windows = {.limit = 1 << 20};
    buffer_put(&from_windows, "\xef\xbb\xbf", 3);
    for (const char *at = text.at; at < text.at + text.left; at++)
        buffer_put(&from_windows, *at == '\n' ? "\r\n" : at, *at == '\n' ? 2 : 1);
    const char *again = read_skill(bytes_of(&from_windows), &words, arena);
    REQUIRE(again && text_equal(again, plain));
}

static void call_tool(hutch_toolbox *toolbox, const char *name, struct reader parameters) {
    hutch_tool_call *call;
    hutch_tool_result *result;
    hutch_error err;
    REQUIRE(hutch_tool_call_new(name, parameters.at, parameters.left, &call, &err) == HUTCH_OK);
    REQUIRE(hutch_toolbox_run(toolbox, call, &result, &err) == HUTCH_OK);
    REQUIRE(is_utf8(result->content) && is_json(result->json, strlen(result->json)));
    REQUIRE(!strchr(result->json, '\n'));
    hutch_tool_result_free(result);
    hutch_tool_call_free(call);
}

static void check_tool(struct reader *input, struct arena *arena) {
    static const char *dir = TOOL_DIR;
    hutch_toolbox *toolbox;
    hutch_error err;
    write_file(TOOL_DIR "/tool.json", next_part(input, arena));
    if (!succeeded(hutch_toolbox_open(&(hutch_policy){.tool_dirs = {&dir, 1}}, &toolbox, &err),
                   &err))
        return;
    const struct tool *tool = &toolbox->tools.at[toolbox->tools.count - 1];
    const hutch_tool *shown = &tool->shown;
    REQUIRE(tool->module.path && !tool->module.built_in_cache);
    REQUIRE(shown->read_only == (tool->module.files != FILES_WRITE));
    REQUIRE(is_utf8(shown->description) &&
            is_json(shown->input_schema, strlen(shown->input_schema)));
    struct reader parameters = next_part(input, arena);
    idle_sandbox_output = next_part(input, arena);
    call_tool(toolbox, shown->name, parameters);
    hutch_toolbox_close(toolbox);
}

void fuzz_one(struct reader *input, struct arena *arena) {
    if (access(TOOL_DIR, F_OK) < 0) {
        REQUIRE(file_make_dirs(AT_FDCWD, SKILL_DIR, 0755) &&
                file_make_dirs(AT_FDCWD, TOOL_DIR, 0755));
        write_file(TOOL_DIR "/t.wasm", (struct reader){""});
    }
    (next_byte(input) == 's' ? check_skill : check_tool)(input, arena);
}
