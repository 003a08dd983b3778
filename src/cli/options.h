/* Reads a command's flags into a policy. */
#pragma once

#include "hutch.h"

enum { MAX_OWN_FLAGS = 8 };

/* A flag that a command adds to the policy's. */
struct own_flag {
    const char *name;
    bool takes_value;
    const char *short_form; /* With its dash, or NULL. */
};

#define IN_FLAG {"in", true}

struct options {
    hutch_policy *policy;
    const char *own[MAX_OWN_FLAGS]; /* Each own flag's value; "" for a switch; NULL if absent. */
    const char *live_name;          /* The live sandbox that the command is for, or NULL. */
    bool help;
    char **words;    /* All that followed the command's name. */
    char **operands; /* Ends with NULL. */
};

/* The setting whose flag is the first `length` bytes of `word`, or NULL. */
const hutch_setting *setting_named(const char *word, size_t length);
/* The caller frees `options->policy`, also after a failure. `own` is filled even then. */
hutch_status options_parse(char **words, const struct own_flag *own_flags, struct options *options,
                           hutch_error *err);
/* Reorders `words` so that all flags, and a "--" that ends them, come before the operands. */
void options_move_flags_first(char **words, const struct own_flag *own_flags);
