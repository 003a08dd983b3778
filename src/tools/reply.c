#include "tools/reply.h"

#include <stdarg.h>
#include <stdio.h>

#include "sandbox/result.h"
#include "sandbox/result_json.h"

enum { MAX_REMARK = 12 << 10 };

struct reply *reply_new(void) {
    struct reply *reply = calloc(1, sizeof *reply);
    if (!reply)
        return NULL;
    reply->content.limit = SIZE_MAX / 2;
    reply->document = json_new_document(&reply->arena);
    reply->metadata = yyjson_mut_obj(reply->document);
    return reply;
}

void hutch_tool_result_free(hutch_tool_result *shown) {
    struct reply *reply = (struct reply *)shown;
    if (!reply)
        return;
    buffer_free(&reply->content);
    arena_free(&reply->arena);
    free(reply);
}

void reply_add(struct reply *reply, const char *data, size_t size) {
    buffer_put(&reply->content, data, size);
}

static void add_line(struct reply *reply, const char *before, const char *format, va_list arguments,
                     const char *after) {
    char line[MAX_REMARK];
    vsnprintf(line, sizeof line, format, arguments);
    const struct buffer *content = &reply->content;
    if (content->length && content->data[content->length - 1] != '\n')
        reply_add(reply, "\n", 1);
    reply_add(reply, before, strlen(before));
    reply_add(reply, line, strlen(line));
    reply_add(reply, after, strlen(after));
}

void reply_remark(struct reply *reply, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_line(reply, "[", format, arguments, "]");
    va_end(arguments);
}

void reply_refuse(struct reply *reply, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_line(reply, "", format, arguments, "");
    va_end(arguments);
    reply->shown.is_error = true;
    reply->outcome.status = HUTCH_ERROR;
    reply->outcome.exit_code = EXIT_HUTCH_FAILED;
}

void reply_set_number(struct reply *reply, const char *key, uint64_t number) {
    yyjson_mut_obj_add_uint(reply->document, reply->metadata, key, number);
}

void reply_take_outcome(struct reply *reply, const hutch_result *result) {
    struct arena *arena = &reply->arena;
    reply->shown.is_error |= result->exit_code != 0;
    if (result->message)
        reply_remark(reply, "%s: %s", result_status_name(result->status), result->message);
    else if (result->exit_code)
        reply_remark(reply, "exit code %d", result->exit_code);

    LIST(hutch_denial) denials = {0};
    for (size_t i = 0; i < result->denial_count; i++) {
        hutch_denial denial = result->denials[i];
        reply_remark(reply, "The sandbox refused to %s %s: %s.%s%s", denial.operation,
                     denial.target, denial.reason,
                     *denial.remedy ? " The user can allow it with: " : "", denial.remedy);
        LIST_ADD(arena, &denials,
                 (hutch_denial){arena_text(arena, denial.operation),
                                arena_text(arena, denial.target), arena_text(arena, denial.reason),
                                arena_text(arena, denial.remedy)});
    }
    text_list notices = {0};
    for (size_t i = 0; i < result->notice_count; i++) {
        reply_remark(reply, "%s", result->notices[i]);
        LIST_ADD(arena, &notices, arena_text(arena, result->notices[i]));
    }
    reply->outcome = (hutch_result){
        .status = result->status,
        .exit_code = result->exit_code,
        .message = result->message ? arena_text(arena, result->message) : NULL,
        .denials = denials.at,
        .denial_count = denials.count,
        .notices = notices.at,
        .notice_count = notices.count,
        .step = result->step,
        .state = result->state,
    };
}

bool reply_seal(struct reply *reply) {
    struct buffer *content = &reply->content;
    if (!buffer_reserve(content, 0))
        return false;
    /* A NUL would end the C string, so it is made invalid, and is replaced like other bad bytes. */
    char *end = content->data + content->length;
    uint8_t all_bits = 0;
    for (char *at = content->data; (at = memchr(at, 0, (size_t)(end - at)));)
        *at = (char)0xff;
    for (const char *at = content->data; at < end; at++)
        all_bits |= (uint8_t)*at;
    bool is_ascii = !(all_bits & 0x80);
    *end = '\0';

    yyjson_mut_doc *document = reply->document;
    yyjson_mut_val *root = yyjson_mut_obj(document);
    if (!yyjson_mut_obj_add_strn(document, root, "content", content->data, content->length) ||
        !yyjson_mut_obj_add_bool(document, root, "is_error", reply->shown.is_error) ||
        !yyjson_mut_obj_add_val(document, root, "metadata", reply->metadata) ||
        !result_json_add_status(document, root, &reply->outcome) ||
        !yyjson_mut_obj_add_bool(document, root, "truncated", reply->truncated) ||
        !result_json_add_step(document, root, &reply->outcome) ||
        !result_json_add_explanations(document, root, &reply->outcome))
        return false;
    const char *problem, *json = json_write_built(&reply->arena, root);
    reply->shown.json = json;
    reply->shown.content =
        is_ascii ? content->data
                 : json_text(json_read(&reply->arena, json, strlen(json), &problem), "content");
    reply->shown.images = reply->images.at;
    reply->shown.image_count = reply->images.count;
    return reply->shown.content && !reply->arena.failed;
}
