/* The `bash` and `job` tools, whose state lasts as long as a toolbox. */
#include "../checks.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hutch.h"

static hutch_toolbox *toolbox;
static hutch_tool_result *last;

static int open_toolbox(__attribute__((unused)) void **state) {
    hutch_policy *policy = hutch_policy_new();
    hutch_status status = hutch_toolbox_open(policy, &toolbox, NULL);
    hutch_policy_free(policy);
    return (int)status;
}

static int close_toolbox(__attribute__((unused)) void **state) {
    hutch_tool_result_free(last);
    last = NULL;
    hutch_toolbox_close(toolbox);
    return 0;
}

/* The format is JSON with ` for ". Returns the content, which lasts until the next call. */
__attribute__((format(printf, 2, 3))) static const char *use(const char *tool, const char *format,
                                                             ...) {
    char *json;
    va_list arguments;
    va_start(arguments, format);
    assert_true(vasprintf(&json, format, arguments) > 0);
    va_end(arguments);
    for (char *quote = json; (quote = strchr(quote, '`'));)
        *quote = '"';
    hutch_tool_call *call;
    hutch_tool_result_free(last);
    assert_int_equal(hutch_tool_call_new(tool, json, strlen(json), &call, NULL), HUTCH_OK);
    assert_int_equal(hutch_toolbox_run(toolbox, call, &last, NULL), HUTCH_OK);
    hutch_tool_call_free(call);
    free(json);
    return last->content;
}

static const char *bash(const char *command) {
    return use("bash", "{`command`: `%s`}", command);
}

static void assert_holds(const char *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("no '%s' in: %.2000s", part, text);
}

TEST(the_current_directory_lasts_between_calls) {
    assert_holds(bash("mkdir 'a b' && cd 'a b'; trap : EXIT; echo $# $0"),
                 "0 bash\n[bash is now in");
    assert_holds(bash("pwd; cd /tmp; exit 3"), "/hutch-work/a b\n[exit code 3]");
    assert_true(last->is_error);
    assert_holds(bash("pwd; ls -A /dev/shm; mkdir gone; cd gone"),
                 "/tmp\n[bash is now in /tmp/gone");
    bash("rmdir ../gone");
    assert_holds(bash("pwd"), "is gone, so this ran in /hutch-work.]\n/hutch-work\n");
    bash("mkdir closed; cd closed; chmod 0 .");
    assert_holds(bash("echo ran"), "Running in /hutch-work.\nran\n");
    assert_string_equal(bash("set -x; false"), "++ false\n[exit code 1]");
    assert_holds(use("bash", "{`command`: ``, `in_background`: true}"),
                 "no parameter 'in_background'");
}

TEST(any_command_and_any_output_pass_as_text) {
    assert_string_equal(bash("printf 'a\\\\0\\\\377'; echo é >&2"), "a\xef\xbf\xbd\xef\xbf\xbdé\n");
    assert_string_equal(use("bash", "{`command`: `cat; wc -c <<E\\n%0300000d\\nE`}", 0),
                        "300001\n");
    assert_holds(bash("true\\nif"), "line 3");
    assert_holds(bash("a\\u0000b"), "NUL");
}

TEST(a_timeout_and_leftovers_point_to_the_background) {
    assert_holds(use("bash", "{`command`: `echo so far; sleep 99`, `timeout_secs`: 0.3}"),
                 "so far\n[timeout: ");
    assert_holds(last->json, "\"status\":\"timeout\"");
    assert_holds(bash("sleep 99 & echo done"), "done\n[killed 1 leftover process");
    assert_holds(last->content, "set background to true");
}

TEST(a_job_outlives_its_call_and_can_be_awaited_or_killed) {
    const char *waiter = "echo first; until [ -e go ]; do sleep 0.01; done; echo last; exit 4";
    assert_holds(use("bash", "{`command`: `%s`, `background`: true}", waiter), "job 1");
    assert_holds(use("bash", "{`command`: `sleep 999`, `background`: true}"), "job 2");
    while (!strstr(use("job", "{`id`: 1}"), "first"))
        usleep(1000);
    assert_holds(last->content, "still running");
    bash("touch go");
    assert_string_equal(use("job", "{`id`: `1`, `action`: `wait`}"),
                        "last\n[Job 1 has ended.]\n[exit code 4]");
    assert_holds(use("job", "{`id`: 1, `offset`: 0}"), "first\nlast\n");
    assert_holds(use("job", "{`id`: 2, `action`: `kill`}"), "cancelled");
    assert_string_equal(bash("pgrep sleep || echo none"), "none\n");
    assert_holds(use("job", "{`id`: 7}"), "no job 7");
    use("bash", "{`command`: `sleep 999`, `background`: true}");
}

TEST(a_job_is_kept_until_its_end_has_been_seen) {
    use("bash", "{`command`: `echo result`, `background`: true}");
    for (int i = 0; i < 20; i++)
        bash("seq 20000");
    assert_holds(use("job", "{`id`: 1.0, `action`: `wait`}"), "result");
    assert_holds(use("job", "{`id`: 2}"), "no job 2");
}

TEST(the_middle_of_long_output_can_be_paged) {
    assert_holds(bash("seq -w 3000000"), "\n3000000\n[The output of 24000000 bytes was truncated");
    assert_holds(last->content, "0000001\n0000002\n");
    assert_holds(last->json, "\"truncated\":true");
    assert_true(strncmp(use("job", "{`id`: 1}"), "0002049\n", 8) == 0);
    assert_true(strncmp(use("job", "{`id`: 1, `offset`: 8000000}"), "1000001\n", 8) == 0);
    assert_holds(use("job", "{`id`: 1, `offset`: 65528}"), "0008192\n0008193\n");

    bash("yes € | tr -d '\\\\n' | head -c 99999999");
    assert_holds(use("job", "{`id`: 2, `offset`: 300000}"), "are no longer kept");
    assert_null(strstr(use("job", "{`id`: 2, `offset`: 67108860}"), "\xef\xbf\xbd"));
    assert_null(strstr(use("job", "{`id`: 2}"), "\xef\xbf\xbd"));
}

static void *edit_own_line(void *number) {
    char json[128];
    snprintf(json, sizeof json,
             "{\"file_path\":\"f\",\"old_string\":\"old%d\",\"new_string\":\"new\"}",
             *(int *)number);
    hutch_tool_call *call = NULL;
    hutch_tool_result *result = NULL;
    if (hutch_tool_call_new("edit", json, strlen(json), &call, NULL) == HUTCH_OK)
        hutch_toolbox_run(toolbox, call, &result, NULL);
    hutch_tool_result_free(result);
    hutch_tool_call_free(call);
    return NULL;
}

TEST(edits_of_one_file_at_once_all_hold) {
    bash("(seq 200000; seq -f old%g 0 7) > f");
    int numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
    pthread_t threads[8];
    EACH_ROW (number, numbers)
        pthread_create(&threads[*number], NULL, edit_own_line, number);
    EACH_ROW (thread, threads)
        pthread_join(*thread, NULL);
    assert_string_equal(bash("grep -c new f"), "8\n");
}

TEST(an_unknown_tool_is_an_error_and_the_instructions_give_the_policy) {
    hutch_tool_call *call;
    hutch_tool_result *result;
    assert_int_equal(hutch_tool_call_new("nothing", NULL, 0, &call, NULL), HUTCH_OK);
    assert_int_equal(hutch_toolbox_run(toolbox, call, &result, NULL), HUTCH_INVALID);
    hutch_tool_call_free(call);
    assert_holds(hutch_toolbox_instructions(toolbox), "The work dir is /hutch-work");
}

#define WITH_TOOLBOX(test) cmocka_unit_test_setup_teardown(test, open_toolbox, close_toolbox)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_TOOLBOX(the_current_directory_lasts_between_calls),
        WITH_TOOLBOX(any_command_and_any_output_pass_as_text),
        WITH_TOOLBOX(a_timeout_and_leftovers_point_to_the_background),
        WITH_TOOLBOX(a_job_outlives_its_call_and_can_be_awaited_or_killed),
        WITH_TOOLBOX(a_job_is_kept_until_its_end_has_been_seen),
        WITH_TOOLBOX(the_middle_of_long_output_can_be_paged),
        WITH_TOOLBOX(edits_of_one_file_at_once_all_hold),
        WITH_TOOLBOX(an_unknown_tool_is_an_error_and_the_instructions_give_the_policy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
