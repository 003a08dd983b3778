/* Batches through the C API: room, streaming, cancelling and forking. */
#include "../checks.h"

#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hutch.h"

#define QUICK "{\"code\": \"echo hi\"}"
#define ENDLESS "{\"code\": \"sleep 1000\"}"

static hutch_batch *open_batch(size_t workers, const char *mapping) {
    hutch_policy *policy = hutch_policy_new();
    if (mapping)
        assert_int_equal(hutch_policy_set(policy, "map_dirs", mapping, NULL), HUTCH_OK);
    hutch_batch *batch;
    hutch_batch_options options = {workers, "command"};
    assert_int_equal(hutch_batch_open(policy, &options, &batch, NULL), HUTCH_OK);
    hutch_policy_free(policy);
    return batch;
}

static hutch_status add(hutch_batch *batch, uint64_t number, const char *job) {
    return hutch_batch_add(batch, number, job, strlen(job), NULL);
}

static hutch_job_result *next(hutch_batch *batch, int timeout_ms) {
    hutch_job_result *result;
    assert_int_equal(hutch_batch_next(batch, timeout_ms, &result, NULL), HUTCH_OK);
    return result;
}

TEST(each_job_gives_one_result_and_a_full_batch_refuses_more) {
    enum { JOBS = 20 };
    hutch_batch *batch = open_batch(2, NULL);
    uint64_t added = 0, seen = 0;
    for (hutch_job_result *result;; hutch_job_result_free(result)) {
        for (; added < JOBS && hutch_batch_room(batch); added++)
            assert_int_equal(add(batch, added, added == 7 ? "{" : QUICK), HUTCH_OK);
        if (added < JOBS)
            assert_int_equal(add(batch, added, QUICK), HUTCH_LIMIT);
        result = next(batch, -1);
        if (!result)
            break;
        assert_int_equal(result->passed, result->number != 7);
        assert_int_equal(result->status, result->number == 7 ? HUTCH_ERROR : HUTCH_EXITED);
        seen += UINT64_C(1) << result->number;
    }
    assert_int_equal(seen, (1 << JOBS) - 1);
    hutch_batch_close(batch);
}

static void *cancel(void *batch) {
    usleep(20000);
    hutch_batch_cancel(batch);
    return NULL;
}

TEST(cancelling_wakes_a_waiter_and_keeps_only_finished_results) {
    hutch_batch *batch = open_batch(1, NULL);
    assert_int_equal(add(batch, 1, QUICK) | add(batch, 2, ENDLESS) | add(batch, 3, QUICK),
                     HUTCH_OK);
    assert_int_equal(poll(&(struct pollfd){hutch_batch_fd(batch), POLLIN, 0}, 1, -1), 1);
    hutch_job_result *first = next(batch, 0);
    assert_non_null(strstr(first->json, "\"stdout\":\"hi\\n\""));
    assert_null(next(batch, 5));
    assert_int_equal(hutch_batch_pending(batch), 2);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, cancel, batch), 0);
    assert_null(next(batch, -1));
    pthread_join(thread, NULL);
    assert_int_equal(hutch_batch_pending(batch) + hutch_batch_room(batch), 0);
    assert_int_equal(add(batch, 4, QUICK), HUTCH_INVALID);
    hutch_batch_close(batch);
    hutch_job_result_free(first);
}

TEST(neither_a_forked_child_nor_a_change_of_directory_disturbs_a_batch) {
    assert_int_equal(mkdir("data", 0755) | mkdir("data/mark", 0755), 0);
    hutch_batch *batch = open_batch(1, "data::/data::ro");
    assert_int_equal(chdir("/"), 0);
    pid_t child = fork();
    if (!child) {
        hutch_status refusal = add(batch, 0, QUICK);
        hutch_batch_close(batch);
        _exit(refusal != HUTCH_INVALID);
    }
    int status;
    assert_true(waitpid(child, &status, 0) == child && status == 0);
    assert_int_equal(add(batch, 1, "{\"code\": \"test -d /data/mark\"}"), HUTCH_OK);
    hutch_job_result *result = next(batch, -1);
    assert_true(result->passed);
    hutch_job_result_free(result);
    hutch_batch_close(batch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_job_gives_one_result_and_a_full_batch_refuses_more),
        cmocka_unit_test(cancelling_wakes_a_waiter_and_keeps_only_finished_results),
        cmocka_unit_test(neither_a_forked_child_nor_a_change_of_directory_disturbs_a_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
