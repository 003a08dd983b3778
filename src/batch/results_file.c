#include "batch/results_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/error.h"
#include "base/file.h"
#include "base/lines.h"
#include "base/scope.h"
#include "base/text.h"
#include "batch/job.h"

#define LINE_START "{\"number\":"

struct entry {
    uint64_t number;
    struct digest digest;
};

enum line_kind { LINE_PASSED, LINE_FAILED, LINE_NOT_RUN, LINE_FOREIGN };

typedef hutch_status line_fn(struct results_file *file, const struct lines *lines,
                             struct reader line, hutch_error *err);

static enum line_kind read_line(struct reader line, struct entry *entry) {
    line = job_trim(line);
    yyjson_doc *document =
        yyjson_read_opts((char *)line.at, line.left, YYJSON_READ_BIGNUM_AS_RAW, NULL, NULL);
    yyjson_val *root = yyjson_doc_get_root(document), *number = yyjson_obj_get(root, "number"),
               *digest = yyjson_obj_get(root, "digest");
    enum line_kind kind = LINE_FOREIGN;
    if (yyjson_is_uint(number) && yyjson_is_str(digest)) {
        entry->number = yyjson_get_uint(number);
        snprintf(entry->digest.text, sizeof entry->digest.text, "%s", yyjson_get_str(digest));
        kind = yyjson_is_true(yyjson_obj_get(root, "passed"))               ? LINE_PASSED
               : yyjson_equals_str(yyjson_obj_get(root, "status"), "error") ? LINE_NOT_RUN
                                                                            : LINE_FAILED;
    }
    yyjson_doc_free(document);
    return kind;
}

/* After a loss of power, the end of a file may read as zeroes. */
static bool begins_as_result(struct reader line) {
    size_t size = strnlen(line.at, line.left < strlen(LINE_START) ? line.left : strlen(LINE_START));
    return memcmp(line.at, LINE_START, size) == 0;
}

static hutch_status learn_line(struct results_file *file, const struct lines *lines,
                               struct reader line, hutch_error *err) {
    struct entry entry = {0};
    enum line_kind kind = read_line(line, &entry);
    file->lacks_line_break = lines->ended && kind != LINE_FOREIGN;
    if (kind == LINE_FOREIGN && lines->ended && begins_as_result(line) && (*line.at || file->count))
        file->torn_size = line.left;
    else if (kind == LINE_FOREIGN)
        return error_set(err, HUTCH_INVALID,
                         "%s:%" PRIu64 " is no result of a batch, so the file is left as it is; "
                         "name another with -o",
                         file->path, lines->number);
    file->has_jobs_not_run |= kind == LINE_NOT_RUN;
    if (kind > LINE_FAILED)
        return HUTCH_OK;
    file->count++;
    file->passed += kind == LINE_PASSED;
    buffer_put(&file->known, &entry, sizeof entry);
    return file->known.failed ? error_no_memory(err) : HUTCH_OK;
}

static hutch_status visit_lines(struct results_file *file, int fd, line_fn *visit,
                                hutch_error *err) {
    SCOPED(lines_free) struct lines lines = lines_new(SIZE_MAX / 4);
    lseek(fd, 0, SEEK_SET);
    while (!lines.ended) {
        lines_fill(&lines, fd);
        if (lines.failure)
            return error_set(err, HUTCH_SYSTEM, "cannot read %s: %s", file->path,
                             strerror(lines.failure));
        for (struct reader line; lines_next(&lines, &line);)
            TRY(visit(file, &lines, line, err));
    }
    return HUTCH_OK;
}

static int by_number(const void *left, const void *right) {
    uint64_t a = ((const struct entry *)left)->number, b = ((const struct entry *)right)->number;
    return (a > b) - (a < b);
}

hutch_status results_file_open(struct results_file *file, const char *path, struct digest terms,
                               hutch_error *err) {
    *file = (struct results_file){.path = path, .terms = terms, .known.limit = SIZE_MAX / 4};
    struct stat info;
    bool is_stream = stat(path, &info) == 0 && !S_ISREG(info.st_mode);
    file->fd = open(path, (is_stream ? O_WRONLY : O_RDWR | O_CREAT | O_APPEND) | O_CLOEXEC, 0666);
    if (file->fd < 0)
        return error_set(err, HUTCH_INVALID, "cannot write %s: %m; name another file with -o",
                         path);
    if (is_stream)
        return HUTCH_OK;
    /* A file without a name was replaced by a batch that has just tidied it. */
    if (flock(file->fd, LOCK_EX | LOCK_NB) < 0 || fstat(file->fd, &info) < 0 || !info.st_nlink)
        return error_set(err, HUTCH_INVALID,
                         "another batch is writing %s; wait for it, or name another file with -o",
                         path);
    TRY(visit_lines(file, file->fd, learn_line, err));
    if (file->count)
        qsort(file->known.data, file->count, sizeof(struct entry), by_number);
    return HUTCH_OK;
}

hutch_status results_file_has(const struct results_file *file, uint64_t number, struct reader job,
                              bool *has, hutch_error *err) {
    const struct entry *entry = file->count ? bsearch(&(struct entry){number}, file->known.data,
                                                      file->count, sizeof *entry, by_number)
                                            : NULL;
    *has = entry != NULL;
    if (entry && !text_equal(entry->digest.text, digest_of_job(&file->terms, job).text))
        return error_set(err, HUTCH_INVALID,
                         "%s has the result of another job than the one now on line %" PRIu64
                         ", or was made with other flags; go on with the same jobs and flags, or "
                         "name another file with -o",
                         file->path, number);
    return HUTCH_OK;
}

/* One write for each line, so that a kill seldom tears one. */
static hutch_status add_line(const struct results_file *file, struct reader line,
                             hutch_error *err) {
    SCOPED(buffer_free) struct buffer whole = {.limit = SIZE_MAX / 4};
    buffer_put(&whole, line.at, line.left);
    buffer_put(&whole, "\n", 1);
    if (whole.failed || !file_write_all(file->fd, whole.data, whole.length))
        return error_set(err, HUTCH_SYSTEM, "cannot write %s: %m", file->path);
    return HUTCH_OK;
}

hutch_status results_file_add(const struct results_file *file, const char *json, hutch_error *err) {
    return add_line(file, (struct reader){json, strlen(json)}, err);
}

static hutch_status copy_if_run(struct results_file *file, const struct lines *lines,
                                struct reader line, hutch_error *err) {
    (void)lines;
    return read_line(line, &(struct entry){0}) > LINE_FAILED ? HUTCH_OK : add_line(file, line, err);
}

/* The old file stays whole until the new one is on the disk. */
static hutch_status rewrite(struct results_file *file, hutch_error *err) {
    SCRATCH_ARENA(arena);
    SCOPED(drop_text) char *real = realpath(file->path, NULL);
    char *draft = (char *)arena_format(&arena, "%s.XXXXXX", real ? real : file->path);
    SCOPED(drop_fd) int old = take_fd(&file->fd);
    file->fd = arena.failed || !real ? -1 : mkostemp(draft, O_APPEND | O_CLOEXEC);
    struct stat info;
    if (file->fd >= 0 && flock(file->fd, LOCK_EX) == 0 && fstat(old, &info) == 0 &&
        fchmod(file->fd, info.st_mode & 0777) == 0 &&
        visit_lines(file, old, copy_if_run, NULL) == HUTCH_OK && fsync(file->fd) == 0 &&
        rename(draft, real) == 0)
        return HUTCH_OK;
    error_format(err, HUTCH_SYSTEM,
                 "cannot rewrite %s without the jobs that are to be tried again: %m", file->path);
    if (file->fd >= 0)
        unlink(draft);
    return HUTCH_SYSTEM;
}

hutch_status results_file_tidy(struct results_file *file, hutch_error *err) {
    if (file->has_jobs_not_run)
        return rewrite(file, err);
    if (file->lacks_line_break)
        return results_file_add(file, "", err);
    if (file->torn_size &&
        ftruncate(file->fd, lseek(file->fd, 0, SEEK_END) - (off_t)file->torn_size) < 0)
        return error_set(err, HUTCH_SYSTEM, "cannot take the unfinished line off %s: %m",
                         file->path);
    return HUTCH_OK;
}

void results_file_close(struct results_file *file) {
    drop_fd(&file->fd);
    buffer_free(&file->known);
}
