/* Help and the references of settings, all from the settings table. */
#include <stdio.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/help.h"

const hutch_setting policy_flag = {.flag = "policy",
                                   .value_name = "FILE",
                                   .repeats = true,
                                   .help = "Settings in JSON; flags apply on top"};

struct flag_text flag_of(const hutch_setting *setting) {
    struct flag_text flag;
    snprintf(flag.text, sizeof flag.text, "--%s%s%s", setting->flag, setting->value_name ? " " : "",
             setting->value_name ? setting->value_name : "");
    return flag;
}

int print_usage(const struct command *const *commands, size_t count) {
    printf(HELP_PURPOSE "\n\n");
    for (size_t i = 0; i < count; i++)
        printf("  hutch %s %s\n      %s\n", commands[i]->name, commands[i]->usage,
               commands[i]->summary);
    printf("  hutch help policy\n      Lists the keys of a policy file.\n"
           "  hutch help enforcers\n      Lists the settings that each enforcer refuses.\n"
           "  hutch help (bash | zsh | fish | man | policy-man)\n"
           "      Prints a shell's completions, or a man page.\n\n" HELP_DEFAULTS
           "\nPOLICY adds to that:\n\n");
    const hutch_setting *setting = &policy_flag;
    for (size_t i = 0; setting; setting = hutch_setting_at(i++)) {
        printf("  %-28s %s", flag_of(setting).text, setting->help);
        if (setting->initial)
            printf(" [%s]", setting->initial);
        printf("\n");
    }
    printf("\n" HELP_UNITS "\n" HELP_EXIT_CODES "\n");
    return fflush(stdout) ? EXIT_REFUSED : 0;
}

static int print_policy_reference(void) {
    printf("| Key | Flag | Default | Meaning |\n| --- | --- | --- | --- |\n");
    const hutch_setting *setting;
    for (size_t i = 0; (setting = hutch_setting_at(i)); i++)
        printf("| `%s` | `%s` | %s | %s.%s%s |\n", setting->key, flag_of(setting).text,
               setting->initial ? setting->initial : "", setting->help,
               setting->repeats ? " A list." : "", setting->per_call ? " Also per call." : "");
    return fflush(stdout) ? EXIT_REFUSED : 0;
}

static void print_refusals(const hutch_setting *setting) {
    const char *enforcer;
    printf("| `%s` |", setting->key);
    for (size_t i = 0; (enforcer = hutch_enforcer_at(i)); i++) {
        const char *reason = hutch_enforcer_refusal(enforcer, setting->key);
        printf(reason ? " Refused (%s) |" : " Kept |", reason);
    }
    printf("\n");
}

static int print_enforcer_reference(void) {
    size_t count = 0;
    printf("| Setting |");
    for (; hutch_enforcer_at(count); count++)
        printf(" `%s` |", hutch_enforcer_at(count));
    printf("\n| --- |");
    while (count--)
        printf(" --- |");
    printf("\n");
    const hutch_setting *setting;
    for (size_t i = 0; (setting = hutch_setting_at(i)); i++)
        print_refusals(setting);
    return fflush(stdout) ? EXIT_REFUSED : 0;
}

int print_help(const char *topic, const struct command *const *commands, size_t count) {
    if (text_equal(topic, "policy"))
        return print_policy_reference();
    if (text_equal(topic, "enforcers"))
        return print_enforcer_reference();
    if (text_equal(topic, "man"))
        return print_manual(commands, count);
    if (text_equal(topic, "policy-man"))
        return print_policy_manual();
    if (text_equal(topic, "bash"))
        return print_bash_completions(commands, count);
    if (text_equal(topic, "zsh"))
        return print_zsh_completions(commands, count);
    if (text_equal(topic, "fish"))
        return print_fish_completions(commands, count);
    return print_usage(commands, count);
}
