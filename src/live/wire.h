/* What a live sandbox and its clients say to each other. A connection carries one request, then
 * any output, then one answer. */
#pragma once

#include "base/arena.h"
#include "base/message.h"
#include "hutch.h"

/* Raise the number when a message changes. */
#define WIRE_VERSION HUTCH_VERSION "/2"

enum wire_type {
    /* These never change, so that any version can list and stop any other's sandboxes. */
    WIRE_PIECE = 64, /* The start of a long body, which the next message continues. */
    WIRE_DONE,
    WIRE_FAILED,   /* An error's kind and message. */
    WIRE_DESCRIBE, /* Done: the kind, the work dir, then the age and counts of calls and jobs. */
    WIRE_STOP,
    /* These begin with WIRE_VERSION. */
    WIRE_RUN,  /* A call; enum wire_fd. Done: a result. */
    WIRE_TOOL, /* A tool call; WIRE_CHANNEL. Done: a tool's result. */
    WIRE_LIST_TOOLS,
    WIRE_ALLOW,      /* Settings. */
    WIRE_FIND_STAGE, /* Done: its folder, if there is one. */

    WIRE_STDOUT,
    WIRE_STDERR,
    WIRE_CLOSE_STREAM, /* On a call's channel: a hutch_stream that has lost its reader. */
};

/* The channel is the far end of the client's call, which brings its signals and its cancelling. */
enum wire_fd { WIRE_CHANNEL, WIRE_STDIN /* optional */, WIRE_TERMINAL /* optional */ };

#define WIRE_BODY {.limit = SIZE_MAX / 2}

/* These two carry a body of any size. Failures leave their cause in errno. */
bool wire_send(int socket, enum wire_type type, const void *body, size_t size, const int *fds,
               size_t fd_count);
bool wire_receive(int socket, struct message *into);

void wire_send_error(int socket, const hutch_error *error);

/* Each `take` reads what its `put` wrote. What it returns points into the reader's bytes. */
void wire_put_bytes(struct buffer *into, const void *data, size_t size);
const char *wire_take_bytes(struct reader *from, size_t *size); /* With a NUL after them. */
void wire_put_optional(struct buffer *into, const char *text);
const char *wire_take_optional(struct reader *from);
void wire_put_texts(struct buffer *into, const char *const *texts, size_t count);
/* The list ends with a NULL that its count leaves out. */
text_list wire_take_texts(struct reader *from, struct arena *arena);
/* For a list that ends with NULL, or is NULL. */
void wire_put_terminated(struct buffer *into, const char *const *texts);
