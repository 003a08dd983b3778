#include "live/wire.h"

#include <string.h>

#include "base/scope.h"

bool wire_send(int socket, enum wire_type type, const void *body, size_t size, const int *fds,
               size_t fd_count) {
    const char *at = body;
    for (; size > MESSAGE_INLINE_SIZE; at += MESSAGE_INLINE_SIZE, size -= MESSAGE_INLINE_SIZE)
        if (!message_send(socket, WIRE_PIECE, at, MESSAGE_INLINE_SIZE, NULL, 0))
            return false;
    return message_send(socket, type, at, size, fds, fd_count);
}

bool wire_receive(int socket, struct message *into) {
    SCOPED(buffer_free) struct buffer whole = WIRE_BODY;
    do {
        if (!message_receive(socket, into))
            return false;
        if (into->type != WIRE_PIECE && !whole.length)
            return true;
        buffer_put(&whole, into->body.data, into->body.length);
    } while (into->type == WIRE_PIECE && !whole.failed);
    struct buffer last = into->body;
    into->body = whole;
    whole = last;
    return !into->body.failed;
}

void wire_send_error(int socket, const hutch_error *error) {
    SCOPED(buffer_free) struct buffer body = WIRE_BODY;
    buffer_put_number(&body, error->kind);
    buffer_put_text(&body, error->message);
    wire_send(socket, WIRE_FAILED, body.data, body.length, NULL, 0);
}

void wire_put_bytes(struct buffer *into, const void *data, size_t size) {
    buffer_put_number(into, size);
    buffer_put(into, data, size);
    buffer_put_text(into, "");
}

const char *wire_take_bytes(struct reader *from, size_t *size) {
    *size = reader_count(from);
    const char *start = from->at;
    from->at += *size;
    from->left -= *size;
    from->failed |= *reader_text(from) != '\0';
    *size = from->failed ? 0 : *size;
    return from->failed ? "" : start;
}

void wire_put_optional(struct buffer *into, const char *text) {
    buffer_put_number(into, text != NULL);
    if (text)
        buffer_put_text(into, text);
}

const char *wire_take_optional(struct reader *from) {
    return reader_number(from) ? reader_text(from) : NULL;
}

void wire_put_texts(struct buffer *into, const char *const *texts, size_t count) {
    buffer_put_number(into, count);
    for (size_t i = 0; i < count; i++)
        buffer_put_text(into, texts[i]);
}

text_list wire_take_texts(struct reader *from, struct arena *arena) {
    text_list list = {0};
    size_t count = reader_count(from);
    for (size_t i = 0; i <= count; i++)
        LIST_ADD(arena, &list, i < count ? reader_text(from) : NULL);
    from->failed |= arena->failed;
    list.count = from->failed ? 0 : count;
    return list;
}

void wire_put_terminated(struct buffer *into, const char *const *texts) {
    size_t count = 0;
    while (texts && texts[count])
        count++;
    wire_put_texts(into, texts, count);
}
