/* The CLI's commands. */
#pragma once

#include <yyjson.h>

#include "cli/options.h"

enum { EXIT_REFUSED = 125 };

struct command {
    const char *name, *usage, *summary;
    struct own_flag own_flags[MAX_OWN_FLAGS];  /* "json" comes first, if the command has it. */
    int (*run)(const struct options *options); /* Returns the code to exit with. */
    bool names_sandbox; /* Its one operand is a sandbox's name, and may stand before the flags. */
    bool mixes_flags;   /* Flags may also follow its operands, up to a "--". */
};

extern const struct command run_command, exec_command, tool_command, skill_command, mcp_command,
    check_command, doctor_command, stage_command, batch_command;

extern const struct command start_command, ps_command, allow_command, stop_command;

/* Runs `call` in the live sandbox that the options name, or else in a new one. */
_Noreturn void call_and_exit(const struct options *options, hutch_call *call, bool json);

/* Prints a stranger's text with no control character but tabs and line breaks. */
void print_safely(const char *text);
/* Copies `text`, and adds null for NULL. */
void json_add_text(yyjson_mut_doc *document, yyjson_mut_val *object, const char *key,
                   const char *text);

/* Each of these returns the code to exit with. */
int print_usage(const struct command *const *commands, size_t count);
int print_help(const char *topic, const struct command *const *commands, size_t count);
int print_json(yyjson_mut_doc *document); /* Takes `document`. */
/* For when Hutch itself refuses or fails. */
int print_error(const hutch_error *error, bool json);
