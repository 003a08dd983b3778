#include "base/buffer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 256 };

void buffer_free(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){.limit = buffer->limit};
}

bool buffer_reserve(struct buffer *buffer, size_t size) {
    if (size > buffer->limit - buffer->length) {
        errno = EFBIG;
        buffer->failed = true;
    } else if (buffer->length + size >= buffer->capacity) {
        size_t capacity = buffer->capacity ? buffer->capacity * 2 : FIRST_CAPACITY;
        if (capacity > buffer->limit)
            capacity = buffer->limit;
        if (capacity <= buffer->length + size)
            capacity = buffer->length + size + 1;
        char *data = realloc(buffer->data, capacity);
        if (data) {
            buffer->data = data;
            buffer->capacity = capacity;
        } else {
            buffer->failed = true;
        }
    }
    return !buffer->failed;
}

void buffer_put(struct buffer *buffer, const void *data, size_t size) {
    if (size == 0 || !buffer_reserve(buffer, size))
        return;
    memcpy(buffer->data + buffer->length, data, size);
    buffer->length += size;
}

void buffer_put_number(struct buffer *buffer, uint64_t number) {
    buffer_put(buffer, &number, sizeof number);
}

void buffer_put_text(struct buffer *buffer, const char *text) {
    buffer_put(buffer, text, strlen(text) + 1);
}

void buffer_put_list(struct buffer *buffer, const text_list *list) {
    buffer_put_number(buffer, list->count);
    FOR_EACH (text, *list)
        buffer_put_text(buffer, *text);
}

static const char *advance(struct reader *reader, size_t size) {
    if (reader->failed || size > reader->left) {
        reader->failed = true;
        return NULL;
    }
    const char *start = reader->at;
    reader->at += size;
    reader->left -= size;
    return start;
}

void reader_take(struct reader *reader, void *into, size_t size) {
    const char *start = advance(reader, size);
    if (start)
        memcpy(into, start, size);
    else
        memset(into, 0, size);
}

uint64_t reader_number(struct reader *reader) {
    uint64_t number;
    reader_take(reader, &number, sizeof number);
    return number;
}

const char *reader_text(struct reader *reader) {
    const char *start = advance(reader, reader->left ? strnlen(reader->at, reader->left) + 1 : 1);
    return start ? start : "";
}

size_t reader_count(struct reader *reader) {
    uint64_t count = reader_number(reader);
    reader->failed |= count > reader->left;
    return reader->failed ? 0 : count;
}

text_list reader_list(struct reader *reader, struct arena *arena) {
    text_list list = {0};
    size_t count = reader_count(reader);
    for (size_t i = 0; i <= count; i++)
        LIST_ADD(arena, &list, i < count ? reader_text(reader) : NULL);
    list.count = arena->failed ? 0 : count;
    return list;
}
