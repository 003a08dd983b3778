#include "jail/request.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

void request_encode(const struct request *request, struct buffer *into) {
    buffer_put(into, &request->header, sizeof request->header);
    buffer_put_text(into, request->program);
    buffer_put_list(into, &request->argv);
    buffer_put_list(into, &request->env);
    buffer_put_list(into, &request->preopens);
    buffer_put_list(into, &request->errand);
}

bool request_decode(const struct message *message, struct arena *arena, struct request *out) {
    struct reader from = message_reader(message);
    reader_take(&from, &out->header, sizeof out->header);
    out->program = reader_text(&from);
    out->argv = reader_list(&from, arena);
    out->env = reader_list(&from, arena);
    out->preopens = reader_list(&from, arena);
    out->errand = reader_list(&from, arena);
    return !from.failed && !arena->failed;
}

void runner_send_note(enum note_kind kind, const char *text) {
    struct {
        uint64_t kind;
        char text[MAX_NOTE_SIZE - sizeof(uint64_t)];
    } note;
    size_t length = strnlen(text, sizeof note.text - 1);
    note.kind = kind;
    memcpy(note.text, text, length);
    note.text[length] = '\0';
    message_send(PARENT_SOCKET, MESSAGE_NOTE, &note, sizeof note.kind + length + 1, NULL, 0);
}

/* Init must not wait for one that is lost. If init has gone, the next receive ends the runner. */
void runner_send_report(const struct call_report *report) {
    if (!message_send(PARENT_SOCKET, MESSAGE_REPORT, report, sizeof *report, NULL, 0) &&
        error_is_shortage(errno))
        _exit(1);
}
