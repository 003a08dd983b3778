#include "call.h"

#include <stdlib.h>
#include <unistd.h>
#include <yyjson.h>

#include "encoding.h"
#include "source.h"

#define OUT_OF_MEMORY "The tool ran out of memory; ask for less, or raise --max-memory."

enum { ROOM_FOR_NOTES = 1024 };

struct arena call_arena;
struct buffer reply = {.limit = MAX_HELD_BYTES};

static yyjson_val *parameters;
static yyjson_mut_doc *document;
static yyjson_mut_val *result, *metadata;
static bool has_notes;
static size_t reply_limit = SIZE_MAX;

static bool write_out(struct span text) {
    for (ssize_t moved; text.at < text.end; text.at += moved)
        if ((moved = write(STDOUT_FILENO, text.at, span_size(text))) <= 0)
            return false;
    return true;
}

void call_fail_for_memory(void) {
    exit(!write_out(
        span_of_text("{\"content\":\"" OUT_OF_MEMORY "\",\"is_error\":true,\"metadata\":{}}\n")));
}

void call_begin(void) {
    document = yyjson_mut_doc_new(NULL);
    result = yyjson_mut_obj(document);
    metadata = yyjson_mut_obj(document);
    if (!metadata)
        call_fail_for_memory();
    static struct buffer input = {.limit = MAX_HELD_BYTES};
    if (source_read_rest(STDIN_FILENO, &input) || !buffer_reserve(&input, YYJSON_PADDING_SIZE))
        reply_fail("The parameters cannot be read, or are too large to hold.");
    memset(input.data + input.length, 0, YYJSON_PADDING_SIZE);
    struct span json = span_of(&input);
    json.at += encoding_mark_size(encoding_of_mark(json));
    yyjson_read_err error;
    yyjson_doc *parsed =
        yyjson_read_opts((char *)json.at, span_size(json), YYJSON_READ_INSITU, NULL, &error);
    if (!parsed)
        reply_fail("The parameters are not JSON: %s at byte %zu.", error.msg, error.pos);
    parameters = yyjson_doc_get_root(parsed);
    if (!yyjson_is_obj(parameters))
        reply_fail("The parameters must be a JSON object.");
}

/* Models write null for a parameter that they mean to leave out. */
static yyjson_val *parameter(const char *name) {
    yyjson_val *value = yyjson_obj_get(parameters, name);
    return yyjson_is_null(value) ? NULL : value;
}

bool call_has(const char *name) {
    return parameter(name);
}

struct span call_bytes(const char *name) {
    yyjson_val *value = parameter(name);
    const char *text = yyjson_get_str(value);
    if (!text)
        reply_fail("%s %s a string.", name, value ? "must be" : "is required, as");
    return (struct span){text, text + yyjson_get_len(value)};
}

const char *call_text(const char *name, const char *fallback) {
    if (fallback && !call_has(name))
        return fallback;
    struct span text = call_bytes(name);
    if (scan_has_nul(text))
        reply_fail("%s must not hold a NUL character.", name);
    if (!fallback && !*text.at)
        reply_fail("%s must not be empty.", name);
    return *text.at ? text.at : fallback;
}

size_t call_number(const char *name, size_t fallback) {
    yyjson_val *value = parameter(name);
    if (!value)
        return fallback;
    double number = yyjson_get_num(value);
    if (!yyjson_is_num(value) || number < 0 || number != __builtin_floor(number))
        reply_fail("%s must be a whole number that is not negative.", name);
    return number < INT32_MAX ? (size_t)number : INT32_MAX;
}

bool call_flag(const char *name) {
    yyjson_val *value = parameter(name);
    if (value && !yyjson_is_bool(value))
        reply_fail("%s must be true or false.", name);
    return yyjson_is_true(value);
}

void *call_allocate(size_t size) {
    void *memory = arena_take(&call_arena, size);
    if (!memory)
        call_fail_for_memory();
    return memset(memory, 0, size);
}

void reply_text(const char *text) {
    span_put(&reply, span_of_text(text));
}

void reply_number(size_t number) {
    if (number >= 10)
        reply_number(number / 10);
    reply_byte((char)('0' + number % 10));
}

void reply_mind_limit(void) {
    unsigned long long given = strtoull(getenv("HUTCH_MAX_OUTPUT") ?: "", NULL, 10);
    if (given && given < SIZE_MAX)
        reply_limit = (size_t)given;
}

/* Measures the text as it will be sent, in which a stray byte takes up to three. */
static bool is_within(size_t room) {
    static size_t measured, measured_size;
    static struct buffer repaired;
    if (reply.length <= room / 3)
        return true;
    struct span added = span_of(&reply);
    added.at += measured;
    size_t size = measured_size + span_size(encoding_repair(added, &repaired));
    if (size > room)
        return false;
    measured = reply.length;
    measured_size = size;
    return true;
}

static size_t room_for_results(void) {
    return reply_limit - MIN(reply_limit / 2, ROOM_FOR_NOTES);
}

bool reply_fits(void) {
    return is_within(room_for_results());
}

size_t reply_room(void) {
    return room_for_results() - MIN(reply.length, room_for_results());
}

void reply_cut(void) {
    reply.length = MIN(reply.length - 1, room_for_results());
    while (reply.length && (encoding_continues(reply.data[reply.length]) || !reply_fits()))
        reply.length--;
    reply_text("…\n");
}

void reply_add_note(const char *note) {
    size_t start = reply.length;
    if (reply.length && reply.data[reply.length - 1] != '\n')
        reply_byte('\n');
    reply_text(reply.length && !has_notes ? "\n[" : "[");
    reply_text(note);
    reply_text("]\n");
    if (is_within(reply_limit))
        has_notes = true;
    else
        reply.length = start;
}

void reply_set_number(const char *key, uint64_t number) {
    yyjson_mut_obj_add_uint(document, metadata, key, number);
}

void reply_set_flag(const char *key, bool flag) {
    yyjson_mut_obj_add_bool(document, metadata, key, flag);
}

static void add_text(yyjson_mut_val *object, const char *key, struct span text) {
    struct buffer *storage = call_allocate(sizeof *storage);
    text = encoding_repair(text, storage);
    if (storage->failed ||
        !yyjson_mut_obj_add_strn(document, object, key, text.at, span_size(text)))
        call_fail_for_memory();
}

void reply_set_text(const char *key, const char *text) {
    add_text(metadata, key, span_of_text(text));
}

void reply_add_image(const char *mime_type, struct span base64) {
    yyjson_mut_val *images = yyjson_mut_obj_add_arr(document, result, "images");
    yyjson_mut_val *image = yyjson_mut_arr_add_obj(document, images);
    add_text(image, "mime_type", span_of_text(mime_type));
    add_text(image, "data", base64);
}

/* yyjson asks for six times the size of the text. From the heap, even a short reply would have to
 * grow the memory, which is a system call; pages of this room cost nothing until they are used. */
static char *to_json(size_t *size) {
    static char room[128 << 10];
    yyjson_alc pool;
    yyjson_alc_pool_init(&pool, room, sizeof room);
    return yyjson_mut_val_write_opts(result, YYJSON_WRITE_NEWLINE_AT_END, &pool, size, NULL)
               ?: yyjson_mut_val_write(result, YYJSON_WRITE_NEWLINE_AT_END, size);
}

static int send(bool is_error) {
    add_text(result, "content", span_of(&reply));
    yyjson_mut_obj_add_bool(document, result, "is_error", is_error);
    yyjson_mut_obj_add_val(document, result, "metadata", metadata);
    size_t size;
    char *json = to_json(&size);
    if (!json || reply.failed || call_arena.failed)
        call_fail_for_memory();
    return !write_out((struct span){json, json + size});
}

int reply_send(void) {
    return send(false);
}

void reply_send_error(void) {
    exit(send(true));
}
