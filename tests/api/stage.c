/* A stage's life, as an embedder drives it. */
#include "../checks.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hutch.h"

static const hutch_stage_request whole = {.name = "api"};

static hutch_sandbox *open_and_run(const char *script) {
    hutch_policy *policy = hutch_policy_new();
    hutch_sandbox *sandbox;
    hutch_call *call;
    hutch_result *result;
    assert_int_equal(hutch_policy_set(policy, "work_dir", ".", NULL), HUTCH_OK);
    assert_int_equal(hutch_policy_set(policy, "stage", whole.name, NULL), HUTCH_OK);
    assert_int_equal(hutch_sandbox_open(policy, &sandbox, NULL), HUTCH_OK);
    assert_int_equal(hutch_call_new((const char *[]){"sh", "-ec", script, NULL}, &call, NULL),
                     HUTCH_OK);
    assert_int_equal(hutch_sandbox_run(sandbox, call, &result, NULL), HUTCH_OK);
    assert_int_equal(result->exit_code, 0);
    hutch_result_free(result);
    hutch_call_free(call);
    hutch_policy_free(policy);
    return sandbox;
}

static void keep_patch(void *context, const hutch_change *change) {
    snprintf(context, BUFSIZ, "%s", change->patch);
}

static void count_changes(void *context, const hutch_stage_info *info) {
    *(size_t *)context += info->changes;
}

TEST(changes_are_shown_applied_undone_and_discarded) {
    char patch[BUFSIZ] = "";
    size_t count = 0;
    hutch_sandbox *sandbox = open_and_run("echo text > file; chmod 200 file");
    assert_int_equal(hutch_stage_list(count_changes, &count, NULL), HUTCH_OK);
    assert_int_equal(count, 1);
    assert_int_equal(
        hutch_stage_diff(&whole, &(hutch_stage_reader){keep_patch, .context = patch}, NULL),
        HUTCH_OK);
    assert_non_null(strstr(patch, "+++ b/file\n@@ -0,0 +1 @@\n+text\n"));
    assert_int_equal(hutch_stage_apply(&whole, NULL, NULL), HUTCH_DENIED);
    hutch_sandbox_close(sandbox);

    assert_int_equal(access("file", F_OK), -1);
    assert_int_equal(hutch_stage_apply(&whole, &count, NULL), HUTCH_OK);
    assert_int_equal(access("file", F_OK), 0);
    assert_int_equal(hutch_stage_undo(&whole, &count, NULL), HUTCH_OK);
    assert_int_equal(access("file", F_OK), -1);
    assert_int_equal(hutch_stage_discard(&whole, NULL), HUTCH_OK);
    assert_int_equal(hutch_stage_discard(&whole, NULL), HUTCH_INVALID);
    assert_int_equal(waitpid(-1, NULL, WNOHANG | __WALL), -1);
}

TEST(a_forked_child_does_not_keep_the_stage_locked) {
    hutch_sandbox *sandbox = open_and_run("true");
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (!child)
        _exit(close(ends[1]) || read(ends[0], &(char){0}, 1));
    hutch_sandbox_close(sandbox);
    assert_int_equal(hutch_stage_discard(&whole, NULL), HUTCH_OK);
    close(ends[0]);
    close(ends[1]);
    assert_int_equal(waitpid(child, NULL, 0), child);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changes_are_shown_applied_undone_and_discarded),
        cmocka_unit_test(a_forked_child_does_not_keep_the_stage_locked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
