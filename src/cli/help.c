/* Help and the references of settings, all from the settings table. */
#include <stdio.h>

#include "cli/commands.h"

struct flag_text {
    char text[64];
};

static struct flag_text flag_of(const hutch_setting *setting) {
    struct flag_text flag;
    snprintf(flag.text, sizeof flag.text, "--%s%s%s", setting->flag, setting->value_name ? " " : "",
             setting->value_name ? setting->value_name : "");
    return flag;
}

int print_usage(const struct command *const *commands, size_t count) {
    printf("Hutch runs programs and tools so that they can do only what a policy allows.\n\n");
    for (size_t i = 0; i < count; i++)
        printf("  hutch %s %s\n      %s\n", commands[i]->name, commands[i]->usage,
               commands[i]->summary);
    printf("  hutch help policy\n      Lists the keys of a policy file.\n"
           "  hutch help enforcers\n      Lists the settings that each enforcer refuses.\n\n"
           "A guest gets the system's programs, a private home and /tmp, and no network.\n"
           "POLICY adds to that:\n\n  %-28s %s\n",
           "--policy FILE", "Settings in JSON; flags apply on top");
    const hutch_setting *setting;
    for (size_t i = 0; (setting = hutch_setting_at(i)); i++) {
        printf("  %-28s %s", flag_of(setting).text, setting->help);
        if (setting->initial)
            printf(" [%s]", setting->initial);
        printf("\n");
    }
    printf("\n"
           "Sizes and times take units (512M, 2s, 200ms), and 'none' lifts a limit.\n"
           "'run' exits with the guest's code, or with 124 (time), 125 (Hutch refused or failed),\n"
           "126 (cannot run), 127 (not found), 134 (trap, fuel, stack), 137 (memory) or "
           "128+signal.\n");
    return fflush(stdout) ? EXIT_REFUSED : 0;
}

int print_policy_reference(void) {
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

int print_enforcer_reference(void) {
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
