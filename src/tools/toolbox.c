#include "tools/toolbox.h"

#include <stdio.h>

#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/units.h"
#include "sandbox/record.h"
#include "tools/manifest.h"
#include "tools/schema.h"

/* A model's context is small, so a reply shows less than max_output unless that was lowered. */
#define USUAL_PAGE_SIZE (32 * KIBIBYTE)

uint64_t toolbox_timeout(const hutch_toolbox *toolbox, yyjson_val *seconds) {
    uint64_t ceiling = toolbox->sandbox->limits.timeout;
    if (!yyjson_is_num(seconds))
        return ceiling == UNLIMITED ? USUAL_TIMEOUT : ceiling;
    double asked = yyjson_get_num(seconds) * (double)SECOND;
    return asked < (double)ceiling ? (uint64_t)asked : ceiling;
}

static void add_native_tool(hutch_toolbox *toolbox, struct tool tool) {
    const char *problem, *schema = tool.shown.input_schema;
    tool.schema = json_read(&toolbox->arena, schema, strlen(schema), &problem);
    LIST_ADD(&toolbox->arena, &toolbox->tools, tool);
}

/* Manifests are judged by an open sandbox, so this goes by the name. A wrong guess costs a fork. */
static struct first_call guess_first_call(const char *name) {
    static const char *native[] = {"bash", "exec", "job", "skill"};
    static const char *readers[] = {"read", "glob", "grep", "web-fetch"};
    return (struct first_call){
        .kind = list_has(&(text_list){native, COUNT(native)}, name) ? RUNNER_NATIVE : RUNNER_WASM,
        .read_only = list_has(&(text_list){readers, COUNT(readers)}, name),
    };
}

/* Skills' folders are readable inside, so that their scripts can run. */
static hutch_status open_sandbox(hutch_toolbox *toolbox, const hutch_policy *policy,
                                 const char *only_tool, hutch_error *err) {
    hutch_policy widened = *policy;
    widened.allow_read = (text_list){0};
    FOR_EACH (path, policy->allow_read)
        LIST_ADD(&toolbox->arena, &widened.allow_read, *path);
    const hutch_skill *skill;
    for (size_t i = 0; (skill = hutch_skills_at(toolbox->skills, i)); i++)
        LIST_ADD(&toolbox->arena, &widened.allow_read, skill->dir);
    if (!only_tool)
        return hutch_sandbox_open(&widened, &toolbox->sandbox, err);
    struct first_call first = guess_first_call(only_tool);
    return sandbox_open(&widened, &first, &toolbox->sandbox, err);
}

static bool is_open_world(hutch_sandbox *sandbox, const struct tool *tool) {
    bool is_local =
        tool->shown.in_order || tool->run == job_tool.run || tool->run == skill_tool.run;
    return text_equal(tool->shown.name, "web-fetch") || (!is_local && sandbox_has_network(sandbox));
}

static hutch_status fill(hutch_toolbox *toolbox, const hutch_policy *policy, const char *only_tool,
                         hutch_error *err) {
    struct arena *arena = &toolbox->arena;
    TRY(hutch_skills_load(policy, &toolbox->skills, err));
    TRY(open_sandbox(toolbox, policy, only_tool, err));
    const hutch_sandbox *sandbox = toolbox->sandbox;
    toolbox->share_dir = path_tidy(arena, path_join(arena, sandbox->program_dir, SHARE_DIR));
    toolbox->page_size =
        sandbox->limits.output < USUAL_PAGE_SIZE ? sandbox->limits.output : USUAL_PAGE_SIZE;
    snprintf(toolbox->shell_dir, sizeof toolbox->shell_dir, "%s", sandbox_current_dir(sandbox));
    if (policy->shell && text_equal(policy->shell, "wasm"))
        toolbox->wasm_shell =
            manifests_built_in(toolbox, path_join(arena, toolbox->share_dir, "shell.wasm"));

    add_native_tool(toolbox, bash_tool);
    if (toolbox->wasm_shell.path && toolbox->tools.count)
        toolbox->tools.at->shown.description = wasm_shell_description;
    add_native_tool(toolbox, exec_tool);
    add_native_tool(toolbox, job_tool);
    add_native_tool(toolbox, skill_tool);
    TRY(manifests_load(toolbox, policy, err));
    FOR_EACH (tool, toolbox->tools)
        tool->shown.open_world = is_open_world(toolbox->sandbox, tool);
    toolbox->instructions = toolbox_describe_policy(toolbox);
    return arena->failed ? error_no_memory(err) : HUTCH_OK;
}

hutch_status hutch_toolbox_open(const hutch_policy *policy, hutch_toolbox **out, hutch_error *err) {
    return hutch_toolbox_open_for(policy, NULL, out, err);
}

hutch_status hutch_toolbox_open_for(const hutch_policy *policy, const char *name,
                                    hutch_toolbox **out, hutch_error *err) {
    hutch_toolbox *toolbox = calloc(1, sizeof *toolbox);
    if (!toolbox)
        return error_no_memory(err);
    pthread_mutex_init(&toolbox->shell_lock, NULL);
    pthread_mutex_init(&toolbox->editing_lock, NULL);
    jobs_init(&toolbox->jobs);
    hutch_status status = fill(toolbox, policy, name, err);
    if (status == HUTCH_OK)
        *out = toolbox;
    else
        hutch_toolbox_close(toolbox);
    return status;
}

void hutch_toolbox_close(hutch_toolbox *toolbox) {
    if (!toolbox)
        return;
    jobs_end(&toolbox->jobs);
    hutch_sandbox_close(toolbox->sandbox);
    hutch_skills_free(toolbox->skills);
    pthread_mutex_destroy(&toolbox->shell_lock);
    pthread_mutex_destroy(&toolbox->editing_lock);
    arena_free(&toolbox->arena);
    free(toolbox);
}

const hutch_tool *hutch_toolbox_tool_at(const hutch_toolbox *toolbox, size_t index) {
    return index < toolbox->tools.count ? &toolbox->tools.at[index].shown : NULL;
}

hutch_sandbox *hutch_toolbox_sandbox(const hutch_toolbox *toolbox) {
    return toolbox->sandbox;
}

const hutch_skills *hutch_toolbox_skills(const hutch_toolbox *toolbox) {
    return toolbox->skills;
}

const char *hutch_toolbox_instructions(const hutch_toolbox *toolbox) {
    return toolbox->instructions;
}

hutch_status hutch_toolbox_precompile(hutch_toolbox *toolbox, hutch_error *err) {
    SCRATCH_ARENA(arena);
    FOR_EACH (tool, toolbox->tools)
        if (tool->module.built_in_cache)
            TRY(modules_precompile(toolbox->sandbox, tool->module.path, tool->module.built_in_cache,
                                   err));
    const char *shell = path_join(&arena, toolbox->share_dir, "shell.wasm");
    if (access(shell, F_OK) < 0)
        return HUTCH_OK;
    return modules_precompile(toolbox->sandbox, shell,
                              path_join(&arena, toolbox->share_dir, "cache"), err);
}

hutch_status hutch_tool_call_new(const char *name, const char *parameters, size_t size,
                                 hutch_tool_call **out, hutch_error *err) {
    if (size > HUTCH_MAX_PARAMETERS_SIZE)
        return error_set(err, HUTCH_LIMIT, "a tool's parameters may be at most 64 MiB");
    hutch_call *call;
    TRY(hutch_call_new((const char *const[]){*name ? name : "''", NULL}, &call, err));
    struct arena *arena = &call->overlay.arena;
    hutch_tool_call made = {call, call->argv.at[0],
                            size ? arena_slice(arena, parameters, size) : "{}", size ? size : 2};
    hutch_tool_call *place = arena_take(arena, sizeof made);
    if (!place || arena->failed) {
        hutch_call_free(call);
        return error_no_memory(err);
    }
    *place = made;
    *out = place;
    return HUTCH_OK;
}

hutch_status hutch_tool_call_narrow(hutch_tool_call *call, const hutch_policy *settings,
                                    hutch_error *err) {
    return hutch_call_narrow(call->call, settings, err);
}

void hutch_tool_call_set_pulse(hutch_tool_call *call, hutch_pulse_fn *pulse, void *context) {
    hutch_call_set_pulse(call->call, pulse, context);
}

void hutch_tool_call_cancel(hutch_tool_call *call) {
    hutch_call_cancel(call->call);
}

void hutch_tool_call_free(hutch_tool_call *call) {
    if (call)
        hutch_call_free(call->call);
}

/* Models often send null for a parameter that they mean to leave out. */
static bool is_left_out(yyjson_val *schema, yyjson_val *key) {
    if (!yyjson_is_null(yyjson_obj_iter_get_val(key)))
        return false;
    yyjson_val *rule = yyjson_obj_get(yyjson_obj_get(schema, "properties"), yyjson_get_str(key));
    yyjson_val *type = yyjson_obj_get(rule, "type");
    bool may_be_null = !type || yyjson_equals_str(type, "null");
    yyjson_arr_iter choices = yyjson_arr_iter_with(type);
    for (yyjson_val *choice; (choice = yyjson_arr_iter_next(&choices));)
        may_be_null |= yyjson_equals_str(choice, "null");
    return !may_be_null;
}

static yyjson_val *without_nulls(struct arena *arena, yyjson_val *schema, yyjson_val *parameters) {
    bool has_any = false;
    yyjson_obj_iter members = yyjson_obj_iter_with(parameters);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));)
        has_any |= is_left_out(schema, key);
    if (!has_any)
        return parameters;
    yyjson_mut_doc *document = json_new_document(arena);
    yyjson_mut_val *kept = yyjson_mut_obj(document);
    members = yyjson_obj_iter_with(parameters);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));)
        if (!is_left_out(schema, key))
            yyjson_mut_obj_add(kept, yyjson_val_mut_copy(document, key),
                               yyjson_val_mut_copy(document, yyjson_obj_iter_get_val(key)));
    const char *problem, *text = json_write_built(arena, kept);
    return json_read(arena, text, strlen(text), &problem);
}

/* They are tolerated, but a model that guessed a name should learn that it did nothing. */
static void remark_on_unknown(const struct invocation *invocation) {
    enum { MAX_REMARKS = 5 };
    yyjson_val *known = yyjson_obj_get(invocation->tool->schema, "properties");
    yyjson_obj_iter members = yyjson_obj_iter_with(invocation->parameters);
    int remarks = 0;
    for (yyjson_val *key; remarks < MAX_REMARKS && (key = yyjson_obj_iter_next(&members));)
        if (!yyjson_obj_get(known, yyjson_get_str(key))) {
            reply_remark(invocation->reply, "%s has no parameter '%.80s'; it was ignored.",
                         invocation->tool->shown.name, yyjson_get_str(key));
            remarks++;
        }
}

static hutch_status invoke(struct invocation *invocation, const hutch_tool_call *call,
                           hutch_error *err) {
    struct arena *arena = &invocation->reply->arena;
    const struct tool *tool = invocation->tool;
    const char *problem = NULL;
    yyjson_val *given =
        call->parsed ? call->parsed : json_read(arena, call->parameters, call->size, &problem);
    if (!given) {
        reply_refuse(invocation->reply, "The parameters are not valid JSON: %s", problem);
        return HUTCH_OK;
    }
    invocation->parameters = without_nulls(arena, tool->schema, given);
    if (arena->failed)
        return error_no_memory(err);
    problem = schema_check(arena, tool->schema, invocation->parameters);
    if (problem)
        reply_refuse(invocation->reply, "Bad parameters for %s: %s.", tool->shown.name, problem);
    else
        TRY(tool->run(invocation, err));
    if (!tool->module.path || tool->module.built_in_cache)
        remark_on_unknown(invocation);
    return HUTCH_OK;
}

hutch_status hutch_toolbox_run(hutch_toolbox *toolbox, hutch_tool_call *call,
                               hutch_tool_result **out, hutch_error *err) {
    struct invocation invocation = {.toolbox = toolbox, .call = call->call};
    FOR_EACH (tool, toolbox->tools)
        if (text_equal(tool->shown.name, call->name))
            invocation.tool = tool;
    if (!invocation.tool)
        return error_set(err, HUTCH_INVALID,
                         "there is no tool '%.128s'; 'hutch tool --list' names them", call->name);
    if (!AUDIT(&toolbox->sandbox->audit, 0, "tool", {"name", call->name}))
        return record_failure(toolbox->sandbox, err);
    invocation.reply = reply_new();
    if (!invocation.reply)
        return error_no_memory(err);
    hutch_status status = invoke(&invocation, call, err);
    if (status == HUTCH_OK && !reply_seal(invocation.reply))
        status = error_no_memory(err);
    if (status == HUTCH_OK) {
        *out = &invocation.reply->shown;
        return HUTCH_OK;
    }
    hutch_tool_result_free(&invocation.reply->shown);
    return status;
}
