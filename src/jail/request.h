/* A call as a runner sees it, and the runner's side of the protocol. */
#pragma once

#include "base/arena.h"
#include "base/message.h"
#include "jail/protocol.h"

/* The lists end with a NULL that their count leaves out. */
struct request {
    struct call_header header;
    const char *program;
    text_list argv, env;
    text_list preopens; /* A name, then a path. */
    text_list errand;   /* For a resident. */
};

void request_encode(const struct request *request, struct buffer *into);
/* The texts point into `message`. */
bool request_decode(const struct message *message, struct arena *arena, struct request *out);

void runner_send_note(enum note_kind kind, const char *text);
void runner_send_report(const struct call_report *report);
