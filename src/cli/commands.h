/* The CLI's commands. Each returns the code to exit with. */
#pragma once

#include "cli/options.h"

enum { EXIT_REFUSED = 125 };

int command_run(const struct options *options);
int command_check(const struct options *options);
int print_usage(void);
int print_policy_reference(void);
/* For when Hutch itself refuses or fails. */
int print_error(const hutch_error *error, bool json);
