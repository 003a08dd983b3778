#include "live/results.h"

#include <string.h>

#include "base/error.h"
#include "live/calls.h"
#include "sandbox/result.h"
#include "tools/reply.h"

/* A result's texts point into its own copy of the message. */
static struct reader read_copy(struct arena *arena, const struct message *message) {
    char *copy = message->body.length ? arena_take(arena, message->body.length) : NULL;
    if (!copy)
        return (struct reader){.failed = true};
    memcpy(copy, message->body.data, message->body.length);
    return (struct reader){.at = copy, .left = message->body.length};
}

static void put_images(struct buffer *into, const hutch_image *images, size_t count) {
    buffer_put_number(into, count);
    for (size_t i = 0; i < count; i++) {
        buffer_put_text(into, images[i].mime_type);
        buffer_put_text(into, images[i].base64);
    }
}

static const hutch_image *take_images(struct reader *from, struct arena *arena, size_t *count) {
    LIST(hutch_image) images = {0};
    for (size_t left = reader_count(from); left; left--) {
        hutch_image image = {.mime_type = reader_text(from)};
        image.base64 = reader_text(from);
        LIST_ADD(arena, &images, image);
    }
    from->failed |= arena->failed;
    *count = images.count;
    return images.at;
}

static void put_explanations(struct buffer *into, const hutch_result *result) {
    wire_put_texts(into, result->notices, result->notice_count);
    buffer_put_number(into, result->denial_count);
    for (size_t i = 0; i < result->denial_count; i++) {
        buffer_put_text(into, result->denials[i].operation);
        buffer_put_text(into, result->denials[i].target);
        buffer_put_text(into, result->denials[i].reason);
        buffer_put_text(into, result->denials[i].remedy);
    }
}

static void take_explanations(struct reader *from, struct result *result) {
    result->notices = wire_take_texts(from, &result->arena);
    for (size_t left = reader_count(from); left; left--) {
        hutch_denial denial = {.operation = reader_text(from)};
        denial.target = reader_text(from);
        denial.reason = reader_text(from);
        denial.remedy = reader_text(from);
        LIST_ADD(&result->arena, &result->denials, denial);
    }
    result->shown.notices = result->notices.at;
    result->shown.notice_count = result->notices.count;
    result->shown.denials = result->denials.at;
    result->shown.denial_count = result->denials.count;
}

static void put_output(struct buffer *into, const hutch_output *output) {
    wire_put_bytes(into, output->data, output->size);
    buffer_put_number(into, output->total);
}

static void take_output(struct reader *from, hutch_output *output) {
    output->data = wire_take_bytes(from, &output->size);
    output->total = reader_number(from);
}

struct figures {
    int64_t status, exit_code, truncated, wasm, fuel;
    uint64_t peak_memory;
    double duration_ms, cpu_ms, compile_cpu_ms;
};

void wire_put_result(struct buffer *into, const hutch_result *result) {
    struct figures figures = {
        result->status,         result->exit_code, result->truncated,
        result->isolation.wasm, result->fuel,      result->peak_memory,
        result->duration_ms,    result->cpu_ms,    result->compile_cpu_ms,
    };
    buffer_put(into, &figures, sizeof figures);
    wire_put_optional(into, result->message);
    put_output(into, &result->out);
    put_output(into, &result->err);
    buffer_put_text(into, result->isolation.class_name);
    buffer_put_text(into, result->isolation.enforcer);
    wire_put_terminated(into, result->isolation.unenforced);
    put_explanations(into, result);
    wire_put_optional(into, result->step);
    wire_put_optional(into, result->state);
    put_images(into, result->images, result->image_count);
}

static void take_figures(struct reader *from, hutch_result *result) {
    struct figures figures;
    reader_take(from, &figures, sizeof figures);
    from->failed |= figures.status < 0 || figures.status > HUTCH_ERROR;
    *result = (hutch_result){
        .status = (hutch_outcome)figures.status,
        .exit_code = (int)figures.exit_code,
        .truncated = figures.truncated,
        .isolation.wasm = figures.wasm,
        .fuel = figures.fuel,
        .peak_memory = figures.peak_memory,
        .duration_ms = figures.duration_ms,
        .cpu_ms = figures.cpu_ms,
        .compile_cpu_ms = figures.compile_cpu_ms,
    };
}

hutch_status wire_take_result(const struct message *message, hutch_result **out, hutch_error *err) {
    struct result *result = malloc(sizeof *result);
    if (!result)
        return error_no_memory(err);
    *result = (struct result){.exchange = exchange_new(0)};
    hutch_result *shown = &result->shown;
    struct reader from = read_copy(&result->arena, message);
    take_figures(&from, shown);
    shown->message = wire_take_optional(&from);
    take_output(&from, &shown->out);
    take_output(&from, &shown->err);
    shown->isolation.class_name = reader_text(&from);
    shown->isolation.enforcer = reader_text(&from);
    shown->isolation.unenforced = wire_take_texts(&from, &result->arena).at;
    take_explanations(&from, result);
    shown->step = wire_take_optional(&from);
    shown->state = wire_take_optional(&from);
    shown->images = take_images(&from, &result->arena, &shown->image_count);
    if (from.failed)
        hutch_result_free(shown);
    else
        *out = shown;
    return wire_check_taken(&from, err);
}

void wire_put_tool_result(struct buffer *into, const hutch_tool_result *result) {
    buffer_put_text(into, result->content);
    buffer_put_number(into, result->is_error);
    buffer_put_text(into, result->json);
    put_images(into, result->images, result->image_count);
}

hutch_status wire_take_tool_result(const struct message *message, hutch_tool_result **out,
                                   hutch_error *err) {
    struct reply *reply = reply_new();
    if (!reply)
        return error_no_memory(err);
    hutch_tool_result *shown = &reply->shown;
    struct reader from = read_copy(&reply->arena, message);
    shown->content = reader_text(&from);
    shown->is_error = reader_number(&from);
    shown->json = reader_text(&from);
    shown->images = take_images(&from, &reply->arena, &shown->image_count);
    if (from.failed)
        hutch_tool_result_free(shown);
    else
        *out = shown;
    return wire_check_taken(&from, err);
}
