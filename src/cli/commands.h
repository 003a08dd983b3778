/* The CLI's commands. */
#pragma once

#include "cli/options.h"

enum { EXIT_REFUSED = 125 };

struct command {
    const char *name, *usage, *summary;
    struct own_flag own_flags[MAX_OWN_FLAGS];  /* "json" comes first, if the command has it. */
    int (*run)(const struct options *options); /* Returns the code to exit with. */
};

extern const struct command run_command, tool_command, skill_command, mcp_command, check_command;

/* Prints a stranger's text with no control character but tabs and line breaks. */
void print_safely(const char *text);

/* Each of these returns the code to exit with. */
int print_usage(const struct command *const *commands, size_t count);
int print_policy_reference(void);
/* For when Hutch itself refuses or fails. */
int print_error(const hutch_error *error, bool json);
