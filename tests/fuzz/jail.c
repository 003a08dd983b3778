/* A hostile worker's packets, on their way through init to a caller's result; and the other
 * messages of the jail and of live sandboxes. */
#include "jail/init/calls.c" // NOLINT(bugprone-suspicious-include): its handlers are static.

#include "idle_sandbox.h"
#include "jail/request.h"
#include "live/calls.h"
#include "live/results.h"
#include "sandbox/explain.h"
#include "sandbox/sandbox.h"

#define LARGE {.limit = MESSAGE_MAX_SIZE}

/* In place of init's main.c. */
struct init init = {
    .signals = -1, .proc = -1, .cgroup = -1, .limits = {.processes = 4096, .memory = UINT64_MAX}};

void init_fail(__attribute__((unused)) hutch_status kind, const char *format, ...) {
    fuzz_fail(__FILE__, __LINE__, format);
}

int must(long result, const char *what) {
    if (result < 0)
        fuzz_fail(__FILE__, __LINE__, what);
    return (int)result;
}

void *must_resize(void *items, size_t count, size_t item_size) {
    return reallocarray(items, count ? count : 1, item_size);
}

void run_unconfined(void (*job)(void)) {
    job();
}

static void require_printable(const char *text) {
    for (; text && *text; text++)
        REQUIRE((unsigned char)*text >= ' ' && *text != '\x7f');
}

static void check_result(const hutch_result *result) {
    SCOPED(drop_text) char *json = hutch_result_json(result);
    REQUIRE(json && is_json(json, strlen(json)));
    SCOPED(message_free) struct message message = message_new(MESSAGE_MAX_SIZE);
    hutch_result *copy;
    wire_put_result(&message.body, result);
    REQUIRE(wire_take_result(&message, &copy, NULL) == HUTCH_OK);
    SCOPED(drop_text) char *again = hutch_result_json(copy);
    REQUIRE(text_equal(again, json));
    hutch_result_free(copy);
}

static void conclude(int from_init, const char *last_words) {
    static const char *argv[] = {"program", "/etc/passwd"}, *preopens[] = {"/", WORK_DIR};
    const hutch_sandbox *sandbox = idle_sandbox();
    struct result *result = result_new(sandbox);
    struct exchange *exchange = &result->exchange;
    if (message_receive(from_init, &exchange->reply)) {
        struct request request = {.argv = {argv, 2}, .preopens = {preopens, 2}};
        exchange->notes = message_reader(&exchange->reply);
        reader_take(&exchange->notes, &exchange->report, sizeof exchange->report);
        snprintf(exchange->last_words, sizeof exchange->last_words, "%s", last_words);
        REQUIRE(!exchange_note(exchange, NOTE_MOVED_ASIDE) &&
                !exchange_note(exchange, NOTE_APPEARED));
        result_take_report(result, exchange, &sandbox->limits, *argv);
        explain_notes(sandbox, &request, &sandbox->limits, result);
        explain_failure(sandbox, &(hutch_call){.argv = request.argv}, &sandbox->limits, result);
        explain_component_failure(sandbox, &request, result);
        result_seal(result, false);
        REQUIRE(result->shown.status == HUTCH_EXITED || result->shown.exit_code);
        require_printable(result->shown.message);
        FOR_EACH (denial, result->denials) {
            require_printable(denial->target);
            require_printable(denial->reason);
            require_printable(denial->remedy);
        }
        check_result(&result->shown);
    }
    hutch_result_free(&result->shown);
}

/* A packet's first byte says how many descriptors come with it. */
static void check_worker(struct reader *input, struct arena *arena) {
    int channel[2], reply[2], passed[MESSAGE_MAX_FDS + 1] = {0};
    REQUIRE(message_channel(channel, SOCK_NONBLOCK) && message_channel(reply, SOCK_NONBLOCK));
    struct runner runner = {.spec.kind = RUNNER_WASM + next_byte(input) % 3,
                            .socket = channel[0],
                            .listener = -1,
                            .call = {.reply = reply[0], .notes.limit = MAX_NOTES_SIZE}};
    const char *last_words = next_text(input, arena);
    from_runner = message_new(MAX_NOTE_SIZE);
    while (input->left && runner.socket >= 0) {
        size_t count = next_byte(input) % (COUNT(passed) + 1);
        struct reader packet = next_part(input, arena);
        REQUIRE(message_send_packet(channel[1], &(struct iovec){(void *)packet.at, packet.left}, 1,
                                    passed, count));
        hear_runner(&runner);
        drop_fd(&runner.listener);
    }
    if (runner.ending && runner_is_busy(&runner))
        finish_call(&runner, runner.fate);
    conclude(reply[1], last_words);
    message_free(&from_runner);
    buffer_free(&runner.call.notes);
    int *fds[] = {&runner.socket, &runner.call.reply, &channel[1], &reply[1]};
    for (size_t i = 0; i < COUNT(fds); i++)
        drop_fd(fds[i]);
}

static void check_request(const struct message *message, struct arena *arena) {
    struct request request;
    SCOPED(buffer_free) struct buffer again = LARGE;
    if (!request_decode(message, arena, &request))
        return;
    request_encode(&request, &again);
    REQUIRE(again.length <= message->body.length);
    REQUIRE(same_bytes(bytes_of(&again), (struct reader){message->body.data, again.length}));
}

static void check_live_call(struct reader from, bool is_tool) {
    hutch_call *call = NULL;
    hutch_tool_call *tool_call = NULL;
    hutch_error err;
    bool streams;
    succeeded(is_tool ? wire_take_tool_call(&from, &tool_call, &err)
                      : wire_take_call(&from, (int[]){-1, -1, -1}, &call, &streams, &err),
              &err);
    hutch_call_free(call);
    hutch_tool_call_free(tool_call);
}

/* The head and the tail are kept, wherever the pieces end. */
static void check_capture(struct reader *input, struct arena *arena) {
    size_t limit = next_byte(input);
    struct capture capture = capture_new(limit);
    SCOPED(buffer_free) struct buffer whole = LARGE;
    while (input->left) {
        struct reader piece = next_part(input, arena);
        capture_add(&capture, piece.at, piece.left);
        buffer_put(&whole, piece.at, piece.left);
    }
    capture_finish(&capture);
    size_t kept = capture.kept.length, head = kept / 2;
    REQUIRE(capture.total == whole.length && kept == (limit < whole.length ? limit : whole.length));
    for (size_t i = 0; i < kept; i++)
        REQUIRE(capture.kept.data[i] == whole.data[i < head ? i : whole.length - kept + i]);
    buffer_free(&capture.kept);
}

void fuzz_one(struct reader *input, struct arena *arena) {
    idle_sandbox();
    unsigned descriptors = count_descriptors();
    uint8_t kind = next_byte(input);
    const struct message message = {.body = {(char *)input->at, input->left}};
    if (kind == 'r')
        check_request(&message, arena);
    else if (kind == 'p')
        plan_decode(input, arena, &(struct plan){0});
    else if (kind == 'l' || kind == 't')
        check_live_call(*input, kind == 't');
    else if (kind == 'c')
        check_capture(input, arena);
    else
        check_worker(input, arena);
    REQUIRE(count_descriptors() == descriptors);
}
