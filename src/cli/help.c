/* Help and the reference of settings, both from the settings table. */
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

int print_usage(void) {
    printf(
        "Hutch runs a native program or a Wasm module so that it can do only what a policy "
        "allows.\n"
        "\n"
        "  hutch run [POLICY] [--json] -- PROGRAM [ARG...]   run it in a sandbox\n"
        "  hutch check [POLICY] [--write] PATH               could a guest read, or write, this?\n"
        "  hutch help policy                                 the keys of a policy file\n"
        "\n"
        "A guest gets the system's programs, a private home and /tmp, and no network.\n"
        "POLICY adds to that:\n"
        "\n"
        "  %-28s %s\n",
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
