/* hutch check */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "cli/commands.h"

static int check(const struct options *options) {
    const char *path = options->operands[0];
    bool write = options->own[0] != NULL;
    hutch_error error;
    hutch_verdict verdict;
    if (!path || options->operands[1]) {
        error_format(&error, HUTCH_INVALID, "'check' takes its flags, then one path");
        return print_error(&error, false);
    }
    if (strstr(path, "://")) {
        puts("refused: the network is closed");
        return 1;
    }
    if (hutch_check_path(options->policy, path, write, &verdict, &error) != HUTCH_OK)
        return print_error(&error, false);
    printf("%s: %s %s: %s%s%s\n", verdict.allowed ? "allowed" : "refused", write ? "write" : "read",
           verdict.path, verdict.reason, *verdict.remedy ? "; add " : "", verdict.remedy);
    /* That a path can be read is half the answer, if it cannot be written. */
    if (verdict.allowed && !write &&
        hutch_check_path(options->policy, path, true, &verdict, &error) == HUTCH_OK) {
        if (!verdict.allowed)
            printf("read-only: %s%s%s\n", verdict.reason, *verdict.remedy ? "; to write, add " : "",
                   verdict.remedy);
        return 0;
    }
    return verdict.allowed ? 0 : 1;
}

const struct command check_command = {"check",
                                      "[POLICY] [--write] PATH",
                                      "Says whether a guest could read, or write, a path, and why.",
                                      {{"write"}},
                                      check};
