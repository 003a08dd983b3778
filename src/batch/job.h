/* Reads one job of a batch from its JSON. Does no I/O. */
#pragma once

#include <yyjson.h>

#include "base/buffer.h"
#include "batch/compare.h"
#include "lang/language.h"
#include "policy/policy.h"

struct job_file {
    const char *path; /* Tidy, and absolute with the work dir as its root. */
    struct reader content;
};

struct job_case {
    struct reader input, expected;
};

struct job {
    hutch_policy settings; /* Its own variables and limits. The arena holds all the rest too. */
    yyjson_doc *document;
    yyjson_val *id; /* Or NULL. */
    const struct language *language;
    struct reader code, input, tests; /* `at` is NULL for one that was not given. */
    text_list arguments, compile_args;
    LIST(struct job_file) files;
    LIST(struct job_case) cases;
    enum comparison comparison;
    bool fails_fast;
};

/* The job without a byte-order mark, or the spaces and line ends around it. */
struct reader job_trim(struct reader json);
/* `job->language` holds the default, and the rest is zero. `id` is filled in even if this fails. */
hutch_status job_read(struct job *job, struct reader json, hutch_error *err);
void job_release(struct job *job);
