/* Keeps a sandbox open for the tests. Its argument is the policy; each line of stdin is a JSON list
 * of arguments, run on a thread of its own; each result is a line of stdout. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yyjson.h>

#include "hutch.h"

enum { MAX_CALLS = 256, MAX_ARGUMENTS = 16 };

static hutch_sandbox *sandbox;

static void require(hutch_status status, const hutch_error *error) {
    if (status != HUTCH_OK) {
        fprintf(stderr, "%s\n", error->message);
        exit(1);
    }
}

static void *run(void *call) {
    hutch_error error;
    hutch_result *result;
    require(hutch_sandbox_run(sandbox, call, &result, &error), &error);
    char *json = hutch_result_json(result);
    printf("%s\n", json);
    fflush(stdout);
    free(json);
    hutch_result_free(result);
    hutch_call_free(call);
    return NULL;
}

static hutch_call *call_of(const char *line) {
    yyjson_doc *words = yyjson_read(line, strlen(line), 0);
    const char *argv[MAX_ARGUMENTS + 1] = {0};
    for (size_t i = 0; i < MAX_ARGUMENTS; i++)
        argv[i] = yyjson_get_str(yyjson_arr_get(yyjson_doc_get_root(words), i));
    hutch_error error;
    hutch_call *call;
    require(hutch_call_new(argv, &call, &error), &error);
    yyjson_doc_free(words);
    return call;
}

int main(int argc, char **argv) {
    hutch_error error;
    hutch_policy *policy = hutch_policy_new();
    require(hutch_policy_load_json(policy, argv[argc - 1], strlen(argv[argc - 1]), &error), &error);
    require(hutch_sandbox_open(policy, &sandbox, &error), &error);
    hutch_policy_free(policy);
    puts("open");
    fflush(stdout);

    pthread_t threads[MAX_CALLS];
    size_t count = 0;
    for (char line[8192]; count < MAX_CALLS && fgets(line, sizeof line, stdin);)
        pthread_create(&threads[count++], NULL, run, call_of(line));
    while (count)
        pthread_join(threads[--count], NULL);
    hutch_sandbox_close(sandbox);
    return 0;
}
