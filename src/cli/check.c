/* hutch check */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "cli/commands.h"

static int print_verdict(const char *operation, const hutch_verdict *verdict) {
    printf("%s: %s %s: %s%s%s\n", verdict->allowed ? "allowed" : "refused", operation,
           verdict->subject, verdict->reason, *verdict->remedy ? "; add " : "", verdict->remedy);
    return verdict->allowed ? 0 : 1;
}

static int check_path(const hutch_policy *policy, const char *path, bool write) {
    hutch_error error;
    hutch_verdict verdict;
    if (hutch_check_path(policy, path, write, &verdict, &error) != HUTCH_OK)
        return print_error(&error, false);
    int code = print_verdict(write ? "write" : "read", &verdict);
    /* That a path can be read is half the answer, if it cannot be written. */
    if (verdict.allowed && !write &&
        hutch_check_path(policy, path, true, &verdict, &error) == HUTCH_OK && !verdict.allowed)
        printf("read-only: %s%s%s\n", verdict.reason, *verdict.remedy ? "; to write, add " : "",
               verdict.remedy);
    return code;
}

static int check(const struct options *options) {
    const char *subject = options->operands[0];
    hutch_error error;
    hutch_verdict verdict;
    if (!subject || options->operands[1]) {
        error_format(&error, HUTCH_INVALID, "'check' takes its flags, then one path or URL");
        return print_error(&error, false);
    }
    if (!strstr(subject, "://"))
        return check_path(options->policy, subject, options->own[0] != NULL);
    if (hutch_check_url(options->policy, subject, &verdict, &error) != HUTCH_OK)
        return print_error(&error, false);
    return print_verdict("connect", &verdict);
}

const struct command check_command = {
    "check",
    "[POLICY] [--write] URL-OR-PATH",
    "Says whether a guest could reach a URL, or read or write a path, and why.",
    {{"write"}},
    check};
