/* Times contenders in turn, in a new order each round, and prints a line of nanoseconds a round.
 *
 *   measure ROUNDS :: CONTENDER [:: CONTENDER]...
 *
 * A contender is `process PROGRAM ARG...`, timed from its spawn until it is reaped; or
 * `live POLICY PROGRAM ARG...` or `snippet POLICY LANGUAGE CODE`, one call into a sandbox that
 * stays open. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/scope.h"
#include "base/text.h"
#include "hutch.h"

enum { MAX_CONTENDERS = 8, WARM_UP_ROUNDS = 3 };

struct contender {
    char **argv;
    hutch_sandbox *sandbox;
    bool is_snippet;
    uint64_t time;
};

static void require(bool succeeded, const char *program, const char *why) {
    if (!succeeded) {
        fprintf(stderr, "measure: %s: %s\n", program, why);
        exit(1);
    }
}

static struct contender prepare(char **words) {
    if (text_equal(words[0], "process"))
        return (struct contender){.argv = words + 1};
    struct contender live = {.argv = words + 2, .is_snippet = text_equal(words[0], "snippet")};
    hutch_policy *policy = hutch_policy_new();
    hutch_error error = {0};
    require(policy &&
                hutch_policy_load_json(policy, words[1], strlen(words[1]), &error) == HUTCH_OK &&
                hutch_sandbox_open(policy, &live.sandbox, &error) == HUTCH_OK,
            words[2], error.message);
    hutch_policy_free(policy);
    return live;
}

static hutch_status new_call(const struct contender *contender, hutch_call **call,
                             hutch_error *err) {
    const char *const *words = (const char *const *)contender->argv;
    if (!contender->is_snippet)
        return hutch_call_new(words, call, err);
    hutch_snippet snippet = {.language = words[0], .code = words[1], .size = strlen(words[1])};
    return hutch_call_new_snippet(&snippet, call, err);
}

static void run(const struct contender *contender, const posix_spawn_file_actions_t *quiet) {
    char **argv = contender->argv;
    if (!contender->sandbox) {
        pid_t child;
        int status;
        require(posix_spawn(&child, argv[0], quiet, NULL, argv, environ) == 0 &&
                    waitpid(child, &status, 0) == child && status == 0,
                argv[0], "it failed");
        return;
    }
    hutch_call *call = NULL;
    hutch_result *result = NULL;
    hutch_error error = {0};
    require(new_call(contender, &call, &error) == HUTCH_OK &&
                hutch_sandbox_run(contender->sandbox, call, &result, &error) == HUTCH_OK,
            argv[0], error.message);
    require(result->exit_code == 0, argv[0], result->message ? result->message : result->err.data);
    hutch_result_free(result);
    hutch_call_free(call);
}

int main(int argc, char **argv) {
    struct contender contenders[MAX_CONTENDERS];
    size_t order[MAX_CONTENDERS], count = 0;
    for (int i = argc - 2; i > 1; i--) {
        if (!text_equal(argv[i], "::"))
            continue;
        require(count < MAX_CONTENDERS, argv[0], "too many contenders");
        argv[i] = NULL;
        order[count] = count;
        contenders[count++] = prepare(argv + i + 1);
    }
    require(count > 0, argv[0], "name the rounds and the contenders");
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDIN_FILENO, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&quiet, STDIN_FILENO, STDOUT_FILENO);

    for (long round = -WARM_UP_ROUNDS; round < strtol(argv[1], NULL, 10); round++) {
        for (size_t i = 0; i < count; i++) {
            size_t other = i + arc4random_uniform((uint32_t)(count - i)), next = order[other];
            order[other] = order[i];
            order[i] = next;
            uint64_t start = clock_now();
            run(&contenders[next], &quiet);
            contenders[next].time = clock_now() - start;
        }
        for (size_t i = count; round >= 0 && i--;)
            printf("%llu%c", (unsigned long long)contenders[i].time, i ? ' ' : '\n');
    }
    for (size_t i = 0; i < count; i++)
        hutch_sandbox_close(contenders[i].sandbox);
    posix_spawn_file_actions_destroy(&quiet);
    return 0;
}
