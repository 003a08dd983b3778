/* hutch run */
#include "base/error.h"
#include "cli/commands.h"

static int run(const struct options *options) {
    bool json = options->own[0] != NULL;
    hutch_error error;
    hutch_call *call;
    if (!options->operands[0])
        error_format(&error, HUTCH_INVALID, "name a program, as in 'hutch run -- ls /'");
    else if (hutch_call_new((const char *const *)options->operands, &call, &error) == HUTCH_OK)
        call_and_exit(options, call, json);
    return print_error(&error, json);
}

const struct command run_command = {"run",
                                    "[POLICY] [--in NAME] [--json] -- PROGRAM [ARG...]",
                                    "Runs a native program or a Wasm module in a sandbox.",
                                    {{"json"}, IN_FLAG},
                                    run};
