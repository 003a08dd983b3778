/* The file that a batch's results are added to, and which jobs it already has. */
#pragma once

#include "base/buffer.h"
#include "batch/digest.h"

struct results_file {
    const char *path;
    int fd;
    struct digest terms;
    struct buffer known; /* An entry for each earlier result, by number. */
    uint64_t count, passed;
    size_t torn_size; /* Of a last line that was cut short. */
    bool lacks_line_break, has_jobs_not_run;
};

/* Makes or locks the file and reads it, but changes nothing in it. Close it also if this fails.
 * A pipe or a device has no earlier results. */
hutch_status results_file_open(struct results_file *file, const char *path, struct digest terms,
                               hutch_error *err);
/* It is an error if the result with that number is another job's, or was run on other terms. */
hutch_status results_file_has(const struct results_file *file, uint64_t number, struct reader job,
                              bool *has, hutch_error *err);
/* Takes out a line that was cut short, and the results of jobs that could not be run. */
hutch_status results_file_tidy(struct results_file *file, hutch_error *err);
hutch_status results_file_add(const struct results_file *file, const char *json, hutch_error *err);
void results_file_close(struct results_file *file);
