/* What the usage, the man pages and the completions share. */
#pragma once

#include "cli/commands.h"

#define HELP_PURPOSE "Hutch runs programs and tools so that they can do only what a policy allows."
#define HELP_DEFAULTS "A guest gets the system's programs, a private home and /tmp, and no network."
#define HELP_UNITS "Sizes and times take units (512M, 2s, 200ms), and 'none' lifts a limit."
#define HELP_EXIT_CODES                                                                            \
    "'run' exits with the guest's code, or with 124 (time), 125 (Hutch refused or failed),\n"      \
    "126 (cannot run), 127 (not found), 134 (trap, fuel, stack), 137 (memory) or 128+signal."

/* --policy is no setting, but is shown as the first. */
extern const hutch_setting policy_flag;

struct flag_text {
    char text[64];
};

struct flag_text flag_of(const hutch_setting *setting);

/* Each of these returns the code to exit with. */
int print_manual(const struct command *const *commands, size_t count);
int print_policy_manual(void);
int print_bash_completions(const struct command *const *commands, size_t count);
int print_zsh_completions(const struct command *const *commands, size_t count);
int print_fish_completions(const struct command *const *commands, size_t count);
