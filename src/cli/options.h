/* Reads a command's flags into a policy. */
#pragma once

#include "hutch.h"

struct options {
    hutch_policy *policy;
    bool own_flag, help;
    char **operands; /* Ends with NULL. */
};

/* `own_flag` is the one flag that the command adds to the policy's: "json" or "write".
 * The caller frees `options->policy`, also after a failure. */
hutch_status options_parse(char **words, const char *own_flag, struct options *options,
                           hutch_error *err);
