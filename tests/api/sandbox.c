/* The C API, as an embedder uses it. The argument is the probe guest. */
#include "../checks.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hutch.h"

#define CALL(...) call_of((const char *const[]){__VA_ARGS__, NULL})

static const char *probe;

static hutch_sandbox *open_with(const char *json) {
    hutch_policy *policy = hutch_policy_new();
    hutch_sandbox *sandbox = NULL;
    hutch_error error;
    if (hutch_policy_load_json(policy, json, strlen(json), &error) ||
        hutch_sandbox_open(policy, &sandbox, &error))
        fail_msg("%s", error.message);
    hutch_policy_free(policy);
    return sandbox;
}

static hutch_call *call_of(const char *const *argv) {
    hutch_call *call = NULL;
    assert_int_equal(hutch_call_new(argv, &call, NULL), HUTCH_OK);
    return call;
}

/* Takes the call. */
static void expect(hutch_sandbox *sandbox, hutch_call *call, hutch_outcome status,
                   const char *output) {
    hutch_result *result;
    assert_int_equal(hutch_sandbox_run(sandbox, call, &result, NULL), HUTCH_OK);
    hutch_call_free(call);
    assert_int_equal(result->status, status);
    assert_string_equal(result->out.data, output);
    hutch_result_free(result);
}

static hutch_call *with(hutch_call *call, const char *key, const char *value) {
    assert_int_equal(hutch_call_set(call, key, value, NULL), HUTCH_OK);
    return call;
}

TEST(calls_share_files_and_sandboxes_do_not) {
    hutch_sandbox *first = open_with("{}"), *second = open_with("{}");
    assert_string_equal(hutch_sandbox_isolation(first).class_name, "os_enforced");
    expect(first, CALL("sh", "-c", "echo kept > file"), HUTCH_EXITED, "");
    expect(first, CALL(probe, "cat", "file"), HUTCH_EXITED, "kept\n");
    expect(second, CALL("cat", "file"), HUTCH_EXITED, "");
    hutch_sandbox_close(first);
    hutch_sandbox_close(second);
}

TEST(raw_bytes_go_in_and_out_each_time_a_call_runs) {
    static const char bytes[] = "a\0\xff";
    hutch_sandbox *sandbox = open_with("{}");
    hutch_call *call = CALL("cat");
    hutch_call_set_stdin(call, bytes, sizeof bytes);
    for (int run = 0; run < 2; run++) {
        hutch_result *result;
        assert_int_equal(hutch_sandbox_run(sandbox, call, &result, NULL), HUTCH_OK);
        assert_int_equal(result->out.size, sizeof bytes);
        assert_memory_equal(result->out.data, bytes, sizeof bytes);
        hutch_result_free(result);
    }
    hutch_call_free(call);
    hutch_sandbox_close(sandbox);
}

TEST(a_call_may_narrow_the_policy_and_not_widen_it) {
    hutch_sandbox *sandbox =
        open_with("{\"timeout\": 60, \"env\": {\"A\": \"policy\", \"B\": \"policy\"}}");
    expect(sandbox, with(CALL("sh", "-c", "echo $A $B"), "env", "B=call"), HUTCH_EXITED,
           "policy call\n");
    expect(sandbox, with(CALL("sleep", "50"), "timeout", "50ms"), HUTCH_TIMEOUT, "");
    expect(sandbox, with(CALL("sh", "-c", "(echo child); :"), "allow_process_spawn", "false"),
           HUTCH_EXITED, "");
    expect(sandbox, CALL("sh", "-c", "(echo child); :"), HUTCH_EXITED, "child\n");

    hutch_error error;
    hutch_result *result;
    hutch_call *call = with(CALL("true"), "timeout", "none");
    assert_int_equal(hutch_sandbox_run(sandbox, call, &result, &error), HUTCH_DENIED);
    assert_non_null(strstr(error.message, "cannot widen timeout"));
    assert_int_equal(hutch_call_set(call, "allow_read", "/", &error), HUTCH_INVALID);
    hutch_call_free(call);
    hutch_sandbox_close(sandbox);
}

TEST(a_policy_is_unchanged_by_json_that_fails) {
    static const char json[] = "{\"allow_read\": [\"/var\"], \"bad\": 1}";
    hutch_policy *policy = hutch_policy_new();
    hutch_verdict verdict;
    assert_int_equal(hutch_policy_load_json(policy, json, strlen(json), NULL), HUTCH_INVALID);
    assert_int_equal(hutch_check_path(policy, "/var", false, &verdict, NULL), HUTCH_OK);
    assert_false(verdict.allowed);
    assert_int_equal(hutch_policy_set(policy, "allow_read", "/var", NULL), HUTCH_OK);
    assert_int_equal(hutch_check_path(policy, "/var", false, &verdict, NULL), HUTCH_OK);
    assert_true(verdict.allowed);
    hutch_policy_free(policy);
    assert_int_equal(hutch_probe("namespaces", NULL), HUTCH_OK);
    assert_int_equal(hutch_probe("chroot", NULL), HUTCH_INVALID);
}

static void *cancel(void *call) {
    hutch_call_cancel(call);
    return NULL;
}

static bool cancel_from_another_thread(void *call, hutch_stream stream, const char *data,
                                       size_t size) {
    pthread_t thread;
    pthread_create(&thread, NULL, cancel, call);
    pthread_join(thread, NULL);
    return stream == HUTCH_STDOUT && data && size;
}

TEST(output_streams_while_a_call_runs_and_a_call_can_be_cancelled) {
    hutch_sandbox *sandbox = open_with("{}");
    hutch_call *calls[] = {CALL("sh", "-c", "echo started; sleep 100"), CALL(probe, "sleep")};
    EACH_ROW (call, calls) {
        hutch_call_set_output(*call, cancel_from_another_thread, *call);
        expect(sandbox, *call, HUTCH_CANCELLED, "");
    }
    hutch_call *early = CALL("touch", "ran");
    hutch_call_cancel(early);
    expect(sandbox, early, HUTCH_CANCELLED, "");
    expect(sandbox, CALL("ls"), HUTCH_EXITED, "");
    hutch_sandbox_close(sandbox);
}

/* Returns NULL if every call got its own output back. */
static void *echo_many(void *sandbox) {
    for (int round = 0; round < 40; round++) {
        char text[48];
        snprintf(text, sizeof text, "%d %d", gettid(), round);
        hutch_call *call;
        hutch_result *result;
        if (hutch_call_new(
                (const char *const[]){round % 2 ? "cat" : probe, round % 2 ? "-" : "cat", NULL},
                &call, NULL))
            return sandbox;
        hutch_call_set_stdin(call, text, strlen(text));
        if (hutch_sandbox_run(sandbox, call, &result, NULL) || strcmp(result->out.data, text) != 0)
            return sandbox;
        hutch_result_free(result);
        hutch_call_free(call);
    }
    return NULL;
}

static size_t open_descriptors(void) {
    size_t count = 0;
    DIR *dir = opendir("/proc/self/fd");
    while (dir && readdir(dir))
        count++;
    if (dir)
        closedir(dir);
    return count;
}

TEST(many_threads_share_a_sandbox_and_nothing_is_left_after_it) {
    size_t before = open_descriptors();
    hutch_sandbox *sandbox = open_with("{}");
    pthread_t threads[8];
    EACH_ROW (thread, threads)
        pthread_create(thread, NULL, echo_many, sandbox);
    EACH_ROW (thread, threads) {
        void *failure;
        pthread_join(*thread, &failure);
        assert_null(failure);
    }
    hutch_sandbox_close(sandbox);
    assert_int_equal(open_descriptors(), before);
    assert_true(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
    for (int number = SIGHUP; number <= SIGTERM; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        bool is_cmockas =
            number == SIGILL || number == SIGBUS || number == SIGFPE || number == SIGSEGV;
        assert_true(is_cmockas || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
    }
}

static void *open_default(void *unused) {
    (void)unused;
    return open_with("{}");
}

TEST(a_sandbox_outlives_the_thread_that_opened_it_and_a_forked_copy) {
    pthread_t thread;
    void *sandbox;
    pthread_create(&thread, NULL, open_default, NULL);
    pthread_join(thread, &sandbox);
    pid_t child = fork();
    if (child == 0) {
        hutch_sandbox_close(sandbox);
        _exit(0);
    }
    waitpid(child, NULL, 0);
    expect(sandbox, CALL("echo", "alive"), HUTCH_EXITED, "alive\n");
    hutch_sandbox_close(sandbox);
}

int main(int argc, char **argv) {
    probe = argv[argc - 1];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_share_files_and_sandboxes_do_not),
        cmocka_unit_test(raw_bytes_go_in_and_out_each_time_a_call_runs),
        cmocka_unit_test(a_call_may_narrow_the_policy_and_not_widen_it),
        cmocka_unit_test(a_policy_is_unchanged_by_json_that_fails),
        cmocka_unit_test(output_streams_while_a_call_runs_and_a_call_can_be_cancelled),
        cmocka_unit_test(many_threads_share_a_sandbox_and_nothing_is_left_after_it),
        cmocka_unit_test(a_sandbox_outlives_the_thread_that_opened_it_and_a_forked_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
