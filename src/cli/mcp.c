/* hutch mcp */
#include "base/error.h"
#include "base/path.h"
#include "base/platform.h"
#include "base/scope.h"
#include "cli/commands.h"
#include "cli/mcp_flags.h"
#include "mcp/ending.h"
#include "mcp/stdio_transport.h"
#include "sandbox/own_programs.h"

/* Becomes hutch-http, with the words that follow "mcp", so that this program links no HTTP. */
static hutch_status serve_http(char **words, hutch_error *err) {
    if (IS_FOR_MACOS)
        return error_set(err, HUTCH_UNSUPPORTED, "--http needs Linux; on macOS serve on stdio");
    char dir[PATH_MAX];
    TRY(own_programs_find(dir, err));
    SCRATCH_ARENA(arena);
    const char *program = path_join(&arena, dir, "hutch-http");
    text_list argv = {0};
    LIST_ADD(&arena, &argv, program);
    for (; *words; words++)
        LIST_ADD(&arena, &argv, *words);
    LIST_ADD(&arena, &argv, NULL);
    if (arena.failed || !argv.at)
        return error_no_memory(err);
    execv(program, (char *const *)argv.at);
    return error_set(err, HUTCH_UNSUPPORTED, "cannot run %s: %m; --http needs it beside hutch",
                     program);
}

static hutch_status serve(const struct options *options, hutch_error *err) {
    if (options->operands[0])
        return error_set(err, HUTCH_INVALID, "'mcp' takes only flags, and '%s' is none",
                         options->operands[0]);
    if (options->own[HTTP_FLAG])
        return serve_http(options->words, err);
    if (options->own[NO_TOKEN_FLAG])
        return error_set(err, HUTCH_INVALID, "--no-token needs --http; stdio has no token");
    TRY(stdio_serve(options->policy, options->own[NAME_FLAG], err));
    return ending_check(err);
}

static int mcp(const struct options *options) {
    hutch_error error;
    return serve(options, &error) == HUTCH_OK ? 0 : print_error(&error, false);
}

const struct command mcp_command = {
    "mcp", "[POLICY] [--name NAME] [--http [HOST:]PORT [--no-token]]",
    "Serves the tools and skills to an MCP client, on stdio or on loopback HTTP.", MCP_OWN_FLAGS,
    mcp};
