/* Makes one system call and prints how that went; or, as `probe embed`, runs a guest by libhutch.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hutch.h"

static int embed(void) {
    hutch_policy *policy = hutch_policy_new();
    hutch_sandbox *sandbox;
    hutch_call *call;
    hutch_result *result;
    hutch_error error;
    if (hutch_sandbox_open(policy, &sandbox, &error) ||
        hutch_call_new((const char *const[]){"echo", "embedded", NULL}, &call, &error) ||
        hutch_sandbox_run(sandbox, call, &result, &error))
        return puts(error.message);
    return printf("%.*s", (int)result->out.size, result->out.data) < 0;
}

/* A word is a number, or else is passed as a text. */
int main(int count, char **words) {
    if (count == 2 && !strcmp(words[1], "embed"))
        return embed();
    long values[7] = {0};
    for (int i = 1; i < count && i <= 7; i++) {
        char *end;
        long number = strtol(words[i], &end, 0);
        values[i - 1] = *end ? (long)words[i] : number;
    }
    long result =
        syscall(values[0], values[1], values[2], values[3], values[4], values[5], values[6]);
    return puts(result < 0 ? strerror(errno) : "done") < 0;
}
