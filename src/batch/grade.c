#include "batch/grade.h"

#include <inttypes.h>
#include <sys/random.h>

#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"
#include "sandbox/result.h"
#include "sandbox/result_json.h"

enum { MAX_PROGRAM_SIZE = 512 << 20, ROOM_FOR_MARK = 4 << 10 };

struct grading {
    struct lane *lane;
    struct job job;
    struct buffer code;
    hutch_snippet snippet;
    struct build build;
    const char *mark; /* What the tests write at their end, or NULL. */
    yyjson_mut_doc *doc;
    yyjson_mut_val *cases;
    hutch_result *shown; /* The first step that failed, or else the last. */
    bool has_failed, tests_finished, is_json_broken;
    double duration_ms, cpu_ms, compile_cpu_ms;
    uint64_t peak_memory;
};

static void drop_grading(struct grading *grading) {
    job_release(&grading->job);
    buffer_free(&grading->code);
    buffer_free(&grading->build.program);
    yyjson_mut_doc_free(grading->doc);
    hutch_result_free(grading->shown);
}

static void put_line(struct buffer *code, const char *line) {
    buffer_put(code, "\n", 1);
    buffer_put(code, line, strlen(line));
    buffer_put(code, "\n", *line ? 1 : 0);
}

static hutch_status append_tests(struct grading *grading, hutch_error *err) {
    struct job *job = &grading->job;
    struct arena *arena = &job->settings.arena;
    const struct language *language = job->language;
    uint64_t chance;
    if (getrandom(&chance, sizeof chance, 0) != sizeof chance)
        return error_set(err, HUTCH_SYSTEM, "cannot get random bytes: %m");
    grading->mark = arena_format(arena, "\036%016" PRIx64, chance);
    struct blanks blanks = {.mark = grading->mark + (*grading->mark != '\0')};
    size_t skipped = text_bom_size(job->tests.at, job->tests.left);
    struct buffer *code = &grading->code;
    buffer_put(code, job->code.at, job->code.left);
    put_line(code, language_fill_in(language->tests.before, &blanks, arena));
    buffer_put(code, job->tests.at + skipped, job->tests.left - skipped);
    put_line(code, language_fill_in(language->tests.after, &blanks, arena));
    job->code = (struct reader){code->data, code->length};
    if (language->tests.compile_arg)
        LIST_ADD(arena, &job->compile_args, language->tests.compile_arg);
    return code->failed ? error_no_memory(err) : HUTCH_OK;
}

static hutch_status make_snippet(struct grading *grading, hutch_error *err) {
    struct job *job = &grading->job;
    if (job->tests.at)
        TRY(append_tests(grading, err));
    LIST_ADD(&job->settings.arena, &job->arguments, NULL);
    LIST_ADD(&job->settings.arena, &job->compile_args, NULL);
    grading->snippet = (hutch_snippet){job->language->name, job->code.at, job->code.left,
                                       job->arguments.at, job->compile_args.at};
    return job->settings.arena.failed ? error_no_memory(err) : HUTCH_OK;
}

static bool take_out_mark(hutch_output *output, const char *mark) {
    size_t length = strlen(mark);
    char *found = memmem(output->data, output->size, mark, length);
    if (!found)
        return false;
    output->size -= length;
    output->total -= length;
    memmove(found, found + length, output->size - (size_t)(found - output->data) + 1);
    return true;
}

static void keep_if_telling(struct grading *grading, hutch_result *result, bool passed) {
    if (grading->has_failed) {
        hutch_result_free(result);
        return;
    }
    hutch_result_free(grading->shown);
    grading->shown = result;
    grading->has_failed = !passed;
}

static hutch_status compile(struct grading *grading, hutch_error *err) {
    hutch_result *result;
    struct trial trial = {&grading->job, &grading->snippet, &grading->build};
    TRY(lane_run(grading->lane, &trial, &result, err));
    grading->compile_cpu_ms = result->cpu_ms;
    keep_if_telling(grading, result, grading->build.is_done);
    return HUTCH_OK;
}

static void list_case(struct grading *grading, const hutch_result *result, bool passed) {
    yyjson_mut_doc *doc = grading->doc;
    yyjson_mut_val *entry = yyjson_mut_arr_add_obj(doc, grading->cases);
    hutch_result run = *result;
    run.step = NULL;
    grading->is_json_broken |= !yyjson_mut_obj_add_bool(doc, entry, "passed", passed) ||
                               !result_json_add_status(doc, entry, &run) ||
                               !result_json_add_duration(doc, entry, &run) ||
                               !result_json_add_usage(doc, entry, &run);
}

/* Output that was cut cannot be compared, so there is room for well over what is expected. */
static hutch_status run_case(struct grading *grading, struct job_case one, hutch_error *err) {
    struct trial trial = {
        &grading->job,
        &grading->snippet,
        grading->build.is_done ? &grading->build : NULL,
        one.input,
        one.expected.at || grading->mark ? 3 * (uint64_t)one.expected.left + ROOM_FOR_MARK : 0,
    };
    hutch_result *result;
    TRY(lane_run(grading->lane, &trial, &result, err));
    bool finished = !grading->mark || take_out_mark(&result->err, grading->mark);
    struct reader output = {result->out.data, result->out.size};
    bool passed =
        result->status == HUTCH_EXITED && result->exit_code == 0 && finished &&
        (!one.expected.at || (result->out.total == result->out.size &&
                              compare_output(grading->job.comparison, output, one.expected)));
    grading->tests_finished &= finished;
    grading->duration_ms += result->duration_ms;
    grading->cpu_ms += result->cpu_ms;
    if (grading->peak_memory < result->peak_memory)
        grading->peak_memory = result->peak_memory;
    if (one.expected.at)
        list_case(grading, result, passed);
    keep_if_telling(grading, result, passed);
    return HUTCH_OK;
}

static hutch_status take_steps(struct grading *grading, hutch_error *err) {
    const struct job *job = &grading->job;
    TRY(make_snippet(grading, err));
    if (language_is_compiled(job->language))
        TRY(compile(grading, err));
    if (grading->has_failed)
        return HUTCH_OK;
    grading->tests_finished = true;
    if (!job->cases.count)
        TRY(run_case(grading, (struct job_case){job->input}, err));
    FOR_EACH (one, job->cases)
        if (!(grading->has_failed && job->fails_fast) &&
            !atomic_load(&grading->lane->channel->cancelled))
            TRY(run_case(grading, *one, err));
    grading->shown->duration_ms = grading->duration_ms;
    grading->shown->cpu_ms = grading->cpu_ms;
    grading->shown->compile_cpu_ms = grading->compile_cpu_ms;
    grading->shown->peak_memory = grading->peak_memory;
    return HUTCH_OK;
}

static char *write_json(const struct grading *grading, const char *digest,
                        const hutch_job_result *verdict, const hutch_result *shown) {
    const struct job *job = &grading->job;
    yyjson_mut_doc *doc = grading->doc;
    yyjson_mut_val *root = yyjson_mut_obj(doc);
    bool finished = grading->tests_finished && shown == grading->shown;
    bool built =
        !grading->is_json_broken && yyjson_mut_obj_add_uint(doc, root, "number", verdict->number) &&
        (!job->id || yyjson_mut_obj_add_val(doc, root, "id", yyjson_val_mut_copy(doc, job->id))) &&
        yyjson_mut_obj_add_bool(doc, root, "passed", verdict->passed) &&
        (!job->tests.at || yyjson_mut_obj_add_bool(doc, root, "tests_finished", finished)) &&
        result_json_add_all(doc, root, shown) &&
        (!job->cases.count || yyjson_mut_obj_add_val(doc, root, "cases", grading->cases)) &&
        yyjson_mut_obj_add_str(doc, root, "digest", digest);
    return built ? result_json_write(root) : NULL;
}

void grade_job(struct lane *lane, const struct language *usual_language, const struct digest *terms,
               struct reader json, hutch_job_result *result) {
    SCOPED(drop_grading) struct grading grading = {
        .lane = lane,
        .job.language = usual_language,
        .code.limit = 2 * (size_t)HUTCH_MAX_JOB_SIZE,
        .build.program.limit = MAX_PROGRAM_SIZE,
        .doc = yyjson_mut_doc_new(NULL),
    };
    grading.cases = yyjson_mut_arr(grading.doc);
    hutch_error error;
    bool ran = job_read(&grading.job, json, &error) == HUTCH_OK &&
               take_steps(&grading, &error) == HUTCH_OK;
    hutch_result failure = result_of_error(&error);
    const hutch_result *shown = ran ? grading.shown : &failure;
    result->status = shown->status;
    result->passed = ran && !grading.has_failed;
    result->json = write_json(&grading, digest_of_job(terms, json).text, result, shown);
}
