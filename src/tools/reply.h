/* Builds a tool's result, so that its text alone and its JSON alone each tell the whole story. */
#pragma once

#include "base/buffer.h"
#include "hutch.h"
#include "tools/json.h"

struct reply {
    hutch_tool_result shown; /* First, so that the caller's pointer is this struct's. */
    struct arena arena;
    struct buffer content;
    yyjson_mut_doc *document;
    yyjson_mut_val *metadata;
    LIST(hutch_image) images;
    bool truncated;
    hutch_result outcome; /* A copy without the output; its texts are in `arena`. */
};

struct reply *reply_new(void);
/* Any bytes; those that are not UTF-8 become U+FFFD. */
void reply_add(struct reply *reply, const char *data, size_t size);
/* Hutch's own words, in brackets on a line of their own. */
__attribute__((format(printf, 2, 3))) void reply_remark(struct reply *reply, const char *format,
                                                        ...);
/* For a call that did not run. */
__attribute__((format(printf, 2, 3))) void reply_refuse(struct reply *reply, const char *format,
                                                        ...);
void reply_set_number(struct reply *reply, const char *key, uint64_t number);
/* Takes over the status, denials and notices of a run, and remarks on them. */
void reply_take_outcome(struct reply *reply, const hutch_result *result);
/* Returns false if memory ran out at any point. */
bool reply_seal(struct reply *reply);
