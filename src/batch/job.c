#include "batch/job.h"

#include <ctype.h>
#include <sodium/utils.h>
#include <strings.h>

#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "lang/snippet.h"
#include "policy/policy_json.h"
#include "policy/settings.h"

struct reader job_trim(struct reader json) {
    size_t start = text_bom_size(json.at, json.left);
    while (start < json.left && isspace((unsigned char)json.at[start]))
        start++;
    while (json.left > start && isspace((unsigned char)json.at[json.left - 1]))
        json.left--;
    return (struct reader){json.at + start, json.left - start, json.failed};
}

static const char *word_of(yyjson_val *value) {
    const char *text = yyjson_get_str(value);
    return text && strlen(text) == yyjson_get_len(value) ? text : NULL;
}

static bool is_key(yyjson_val *key, const char *name) {
    return word_of(key) && strcasecmp(word_of(key), name) == 0;
}

static hutch_status read_bytes(struct job *job, const char *name, yyjson_val *value,
                               struct reader *out, hutch_error *err) {
    if (yyjson_is_str(value)) {
        *out = (struct reader){yyjson_get_str(value), yyjson_get_len(value)};
        return HUTCH_OK;
    }
    const char *encoded = word_of(yyjson_obj_get(value, "base64"));
    if (!encoded || yyjson_obj_size(value) != 1)
        return error_set(err, HUTCH_INVALID, "%.200s takes a string, or {\"base64\": STRING}",
                         name);
    size_t length = strlen(encoded);
    unsigned char *bytes = arena_take(&job->settings.arena, length + 1);
    if (!bytes)
        return error_no_memory(err);
    *out = (struct reader){.at = (const char *)bytes};
    if (sodium_base642bin(bytes, length, encoded, length, " \r\n", &out->left, NULL,
                          sodium_base64_VARIANT_ORIGINAL) != 0)
        return error_set(err, HUTCH_INVALID, "%.200s is not valid base64", name);
    return HUTCH_OK;
}

static hutch_status read_words(struct job *job, const char *name, yyjson_val *value, text_list *out,
                               hutch_error *err) {
    yyjson_arr_iter items = yyjson_arr_iter_with(value);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items)) && word_of(item);)
        LIST_ADD(&job->settings.arena, out, word_of(item));
    if (!yyjson_is_arr(value) || out->count != yyjson_arr_size(value))
        return error_set(err, HUTCH_INVALID, "%s takes a list of strings with no NUL", name);
    return HUTCH_OK;
}

static hutch_status read_files(struct job *job, yyjson_val *value, hutch_error *err) {
    struct arena *arena = &job->settings.arena;
    if (!yyjson_is_obj(value))
        return error_set(err, HUTCH_INVALID, "files takes an object, as in {\"a.txt\": \"text\"}");
    yyjson_obj_iter members = yyjson_obj_iter_with(value);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        const char *name = word_of(key) ? word_of(key) : "";
        const char *framed = arena_format(arena, "/%s/", name);
        struct job_file file = {path_tidy(arena, framed)};
        if (*name == '/' || strstr(framed, "/../") || text_equal(file.path, "/") ||
            strlen(name) > 1024 || name[strlen(name) - 1] == '/')
            return error_set(err, HUTCH_INVALID,
                             "files: '%.200s' must name a file within the job's work dir, without "
                             "'..', in at most 1,024 bytes",
                             name);
        TRY(read_bytes(job, arena_format(arena, "files: '%s'", name), yyjson_obj_iter_get_val(key),
                       &file.content, err));
        LIST_ADD(arena, &job->files, file);
    }
    return HUTCH_OK;
}

static hutch_status read_case(struct job *job, yyjson_val *value, hutch_error *err) {
    struct job_case read = {0};
    size_t known = 0;
    yyjson_obj_iter members = yyjson_obj_iter_with(value);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        struct reader *field = is_key(key, "stdin")      ? &read.input
                               : is_key(key, "expected") ? &read.expected
                                                         : NULL;
        if (field && !field->at) {
            TRY(read_bytes(job, word_of(key), yyjson_obj_iter_get_val(key), field, err));
            known++;
        }
    }
    if (!read.expected.at || known != yyjson_obj_size(value))
        return error_set(err, HUTCH_INVALID,
                         "case %zu must be as in {\"stdin\": \"1 2\", \"expected\": \"3\"}",
                         job->cases.count + 1);
    LIST_ADD(&job->settings.arena, &job->cases, read);
    return HUTCH_OK;
}

/* With no case, any program would pass. */
static hutch_status read_cases(struct job *job, yyjson_val *value, hutch_error *err) {
    if (!yyjson_arr_size(value))
        return error_set(err, HUTCH_INVALID, "cases takes a list of at least one case");
    yyjson_arr_iter items = yyjson_arr_iter_with(value);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));)
        TRY(read_case(job, item, err));
    return HUTCH_OK;
}

static hutch_status read_comparison(struct job *job, yyjson_val *value, hutch_error *err) {
    static const char *const names[] = {
        [COMPARE_LINES] = "lines", [COMPARE_WORDS] = "words", [COMPARE_EXACT] = "exact"};
    for (job->comparison = 0; job->comparison < COUNT(names); job->comparison++)
        if (is_key(value, names[job->comparison]))
            return HUTCH_OK;
    return error_set(err, HUTCH_INVALID, "compare takes \"lines\", \"words\" or \"exact\"");
}

static hutch_status read_setting(struct job *job, yyjson_val *key, uint64_t *seen,
                                 hutch_error *err) {
    const struct setting *setting;
    if (!word_of(key) || setting_find(word_of(key), &setting, NULL) != HUTCH_OK)
        return error_set(err, HUTCH_INVALID,
                         "unknown key '%.80s'; a job has code, language, id, stdin, args, files, "
                         "tests, cases, compare, fail_fast, compile_args, env and limits such as "
                         "timeout",
                         yyjson_get_str(key));
    if (!setting->shown.per_call && !is_key(key, "max_memory") && !is_key(key, "max_processes"))
        return error_set(err, HUTCH_INVALID, "%s belongs to the whole batch; set it in the policy",
                         setting->shown.key);
    /* In a list, a bare name would hand the job one of the caller's variables. */
    if (setting->type == SETTING_ENV && !yyjson_is_obj(yyjson_obj_iter_get_val(key)))
        return error_set(err, HUTCH_INVALID, "env takes an object, as in {\"NAME\": \"value\"}");
    return policy_load_member(&job->settings, key, seen, err);
}

static hutch_status read_member(struct job *job, yyjson_val *key, uint64_t *seen,
                                hutch_error *err) {
    yyjson_val *value = yyjson_obj_iter_get_val(key);
    if (is_key(key, "language"))
        return snippet_find_language(word_of(value) ? word_of(value) : "", &job->language, err);
    if (is_key(key, "code"))
        return read_bytes(job, "code", value, &job->code, err);
    if (is_key(key, "stdin"))
        return read_bytes(job, "stdin", value, &job->input, err);
    if (is_key(key, "tests"))
        return read_bytes(job, "tests", value, &job->tests, err);
    if (is_key(key, "args"))
        return read_words(job, "args", value, &job->arguments, err);
    if (is_key(key, "compile_args"))
        return read_words(job, "compile_args", value, &job->compile_args, err);
    if (is_key(key, "files"))
        return read_files(job, value, err);
    if (is_key(key, "cases"))
        return read_cases(job, value, err);
    if (is_key(key, "compare"))
        return read_comparison(job, value, err);
    if (!is_key(key, "fail_fast"))
        return read_setting(job, key, seen, err);
    job->fails_fast = yyjson_is_true(value);
    return yyjson_is_bool(value) ? HUTCH_OK
                                 : error_set(err, HUTCH_INVALID, "fail_fast takes true or false");
}

/* Tables that are saved as JSON have null for a value that a row lacks. */
static hutch_status read_members(struct job *job, yyjson_val *root, hutch_error *err) {
    uint64_t seen = 0;
    text_list names = {0};
    yyjson_obj_iter members = yyjson_obj_iter_with(root);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        if (yyjson_is_null(yyjson_obj_iter_get_val(key)))
            continue;
        FOR_EACH (name, names)
            if (is_key(key, *name))
                return error_set(err, HUTCH_INVALID, "%s is given twice; keep one", *name);
        if (!is_key(key, "id"))
            TRY(read_member(job, key, &seen, err));
        LIST_ADD(&job->settings.arena, &names, word_of(key));
    }
    return job->settings.arena.failed ? error_no_memory(err) : HUTCH_OK;
}

static hutch_status check(const struct job *job, hutch_error *err) {
    if (!job->code.at)
        return error_set(err, HUTCH_INVALID, "a job needs code, as in {\"code\": \"print(1)\"}");
    if (job->cases.count && job->input.at)
        return error_set(err, HUTCH_INVALID, "each case has its own stdin; leave out the job's");
    if (job->tests.at && !job->language->tests.after)
        return error_set(err, HUTCH_INVALID, "tests cannot be appended to %s; use cases",
                         job->language->name);
    return HUTCH_OK;
}

hutch_status job_read(struct job *job, struct reader json, hutch_error *err) {
    if (json.failed)
        return error_set(err, HUTCH_LIMIT,
                         "a job may be at most 256 MiB; grant large files with --allow-read");
    json = job_trim(json);
    yyjson_read_err problem;
    yyjson_read_flag flags = YYJSON_READ_NUMBER_AS_RAW | YYJSON_READ_ALLOW_TRAILING_COMMAS;
    job->document = yyjson_read_opts((char *)json.at, json.left, flags, NULL, &problem);
    yyjson_val *root = yyjson_doc_get_root(job->document);
    if (!root)
        return error_set(err, HUTCH_INVALID,
                         "%s at byte %zu; a job is one JSON object on one line, in UTF-8",
                         problem.msg, problem.pos + 1);
    if (!yyjson_is_obj(root))
        return error_set(err, HUTCH_INVALID,
                         "a job is one JSON object, as in {\"code\": \"print(1)\"}");
    yyjson_obj_iter members = yyjson_obj_iter_with(root);
    for (yyjson_val *key; !job->id && (key = yyjson_obj_iter_next(&members));)
        job->id = is_key(key, "id") ? yyjson_obj_iter_get_val(key) : NULL;
    TRY(read_members(job, root, err));
    return check(job, err);
}

void job_release(struct job *job) {
    yyjson_doc_free(job->document);
    arena_free(&job->settings.arena);
}
