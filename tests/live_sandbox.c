/* Keeps a sandbox open for the tests. Its argument is the policy; each line of stdin is a JSON list
 * of arguments or an object for a snippet, run on a thread of its own; each result is a line of
 * stdout. */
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

static void fill_words(const char **words, yyjson_val *list) {
    for (size_t i = 0; i < MAX_ARGUMENTS; i++)
        words[i] = yyjson_get_str(yyjson_arr_get(list, i));
}

/* "set" lists the call's own settings: a key, a value, a key... */
static hutch_call *snippet_of(yyjson_val *fields) {
    static char input[8192];
    const char *settings[MAX_ARGUMENTS + 1] = {0};
    fill_words(settings, yyjson_obj_get(fields, "set"));
    hutch_snippet snippet = {
        .language = yyjson_get_str(yyjson_obj_get(fields, "language")),
        .code = yyjson_get_str(yyjson_obj_get(fields, "code")),
        .size = yyjson_get_len(yyjson_obj_get(fields, "code")),
        .keep_state = yyjson_is_true(yyjson_obj_get(fields, "keep_state")),
    };
    hutch_error error;
    hutch_call *call;
    require(hutch_call_new_snippet(&snippet, &call, &error), &error);
    for (size_t i = 0; settings[i]; i += 2)
        require(hutch_call_set(call, settings[i], settings[i + 1], &error), &error);
    const char *given = yyjson_get_str(yyjson_obj_get(fields, "stdin"));
    if (given)
        hutch_call_set_stdin(call, input, (size_t)snprintf(input, sizeof input, "%s", given));
    return call;
}

static hutch_call *call_of(const char *line) {
    yyjson_doc *document = yyjson_read(line, strlen(line), 0);
    yyjson_val *root = yyjson_doc_get_root(document);
    const char *argv[MAX_ARGUMENTS + 1] = {0};
    fill_words(argv, root);
    hutch_error error;
    hutch_call *call = yyjson_is_obj(root) ? snippet_of(root) : NULL;
    if (!call)
        require(hutch_call_new(argv, &call, &error), &error);
    yyjson_doc_free(document);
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
