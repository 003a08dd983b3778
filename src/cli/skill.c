/* hutch skill */
#include <stdio.h>

#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"
#include "cli/commands.h"
#include "policy/policy.h"

static hutch_status list(const hutch_skills *skills, hutch_error *err) {
    const hutch_skill *skill;
    for (size_t i = 0; (skill = hutch_skills_at(skills, i)); i++) {
        SCRATCH_ARENA(scratch);
        const char *entry = arena_format(&scratch, "%s: %s\n", skill->name, skill->description);
        for (size_t j = 0; j < skill->argument_count; j++) {
            const hutch_skill_argument *argument = &skill->arguments[j];
            entry = arena_format(&scratch, "%s    %s=%s%s%s%s\n", entry, argument->name,
                                 argument->initial ? text_shell_word(&scratch, argument->initial)
                                                   : "...",
                                 argument->required ? " (required)" : "",
                                 *argument->description ? "  " : "", argument->description);
        }
        if (scratch.failed)
            return error_no_memory(err);
        print_safely(entry);
    }
    return HUTCH_OK;
}

static hutch_status show(const hutch_skills *skills, const char *name, char **arguments,
                         hutch_error *err) {
    SCOPED(drop_text) char *text = NULL;
    TRY(hutch_skills_render(skills, name, (const char *const *)arguments, &text, err));
    print_safely(text);
    return HUTCH_OK;
}

/* Takes the next operand, if there is one, and the flags that follow it. Of their policy only the
 * skill dirs matter here. */
static hutch_status take_operand(struct options *options, const char **operand, hutch_error *err) {
    if (!(*operand = *options->operands))
        return HUTCH_OK;
    struct options later;
    hutch_status status =
        options_parse(options->operands + 1, skill_command.own_flags, &later, err);
    for (size_t i = 0; status == HUTCH_OK && i < later.policy->skill_dirs.count; i++)
        status =
            hutch_policy_set(options->policy, "skill_dirs", later.policy->skill_dirs.at[i], err);
    hutch_policy_free(later.policy);
    options->help |= later.help;
    options->operands = later.operands;
    return status;
}

static void drop_skills(hutch_skills **skills) {
    hutch_skills_free(*skills);
}

static hutch_status carry_out(struct options options, hutch_error *err) {
    const char *action, *name;
    TRY(take_operand(&options, &action, err));
    TRY(take_operand(&options, &name, err));
    if (options.help) {
        print_usage((const struct command *const[]){&skill_command}, 1);
        return HUTCH_OK;
    }
    if (!action || !text_equal(action, name ? "show" : "list"))
        return error_set(err, HUTCH_INVALID, "'skill' takes 'list' or 'show NAME [KEY=VALUE...]'");

    SCOPED(drop_skills) hutch_skills *skills = NULL;
    TRY(hutch_skills_load(options.policy, &skills, err));
    const char *warning;
    for (size_t i = 0; (warning = hutch_skills_warning_at(skills, i)); i++)
        fprintf(stderr, "hutch: warning: %s\n", warning);
    TRY(name ? show(skills, name, options.operands, err) : list(skills, err));
    if (fflush(stdout) != 0 || ferror(stdout))
        return error_set(err, HUTCH_SYSTEM, "cannot write the output: %m");
    return HUTCH_OK;
}

static int run_skill(const struct options *options) {
    hutch_error error;
    return carry_out(*options, &error) == HUTCH_OK ? 0 : print_error(&error, false);
}

const struct command skill_command = {
    .name = "skill",
    .usage = "[POLICY] (list | show NAME [KEY=VALUE...])",
    .summary = "Lists the skills, or prints one as a model would get it.",
    .run = run_skill,
};
