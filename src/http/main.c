/* hutch-http: serves MCP over HTTP, with the flags that `hutch mcp --http` was given. */
#include <ctype.h>
#include <stdio.h>

#include "base/error.h"
#include "base/scope.h"
#include "cli/commands.h"
#include "cli/mcp_flags.h"
#include "http/endpoint.h"
#include "http/headers.h"
#include "http/loopback.h"
#include "mcp/ending.h"

#define TOKEN_VARIABLE "HUTCH_MCP_TOKEN"

static struct endpoint endpoint;
static struct secret generated_token;

static hutch_status choose_token(hutch_error *err) {
    const char *given = getenv(TOKEN_VARIABLE);
    endpoint.token = given ? given : generated_token.text;
    if (!given)
        return secret_generate(&generated_token)
                   ? HUTCH_OK
                   : error_set(err, HUTCH_SYSTEM, "cannot make a token: %m; set " TOKEN_VARIABLE);
    const char *end = given;
    while (isgraph((unsigned char)*end))
        end++;
    if (*end || end == given)
        return error_set(err, HUTCH_INVALID,
                         TOKEN_VARIABLE " must be printable ASCII without spaces, and not empty; "
                                        "unset it to have one made");
    return HUTCH_OK;
}

/* The address comes last, so that whoever waits for it has seen the rest. */
static void announce(const char *address) {
    if (!endpoint.token)
        fprintf(stderr, "hutch: no token is needed, so any user of this machine can run tools\n");
    else if (endpoint.token == generated_token.text)
        fprintf(stderr, "hutch: the bearer token is %s\n", endpoint.token);
    fprintf(stderr, "hutch: serving MCP at http://%s" ENDPOINT_PATH "\n", address);
}

static hutch_status serve(const struct options *options, hutch_error *err) {
    if (!options->own[HTTP_FLAG] || options->operands[0])
        return error_set(err, HUTCH_INVALID, "run this program as 'hutch mcp --http PORT'");
    if (!options->own[NO_TOKEN_FLAG])
        TRY(choose_token(err));
    SCOPED(drop_fd) int listener = -1;
    char address[64];
    TRY(loopback_listen(options->own[HTTP_FLAG], &listener, address, sizeof address, err));
    ending_hold_signals();
    TRY(server_open(&endpoint.server, options->policy, options->own[NAME_FLAG], err));
    hutch_status status = endpoint_start(&endpoint, take_fd(&listener), err);
    if (status == HUTCH_OK) {
        announce(address);
        ending_wait();
    }
    server_close(&endpoint.server);
    endpoint_stop(&endpoint);
    TRY(status);
    return ending_check(err);
}

int main(int argc, char **argv) {
    static const struct own_flag own_flags[MAX_OWN_FLAGS] = MCP_OWN_FLAGS;
    struct options options;
    hutch_error error;
    bool served = options_parse(argv + (argc > 0), own_flags, &options, &error) == HUTCH_OK &&
                  serve(&options, &error) == HUTCH_OK;
    if (!served)
        fprintf(stderr, "hutch: %s\n", error.message);
    hutch_policy_free(options.policy);
    return served ? 0 : EXIT_REFUSED;
}
