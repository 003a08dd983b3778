#include "sandbox/exchange.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/error.h"
#include "base/scope.h"
#include "sandbox/feeder.h"
#include "sandbox/sandbox.h"

enum { READ_SIZE = 32 << 10, MAX_FINAL_READS = 64, OUTPUTS = 2 };

/* The guest's ends stay open here too, so only its report wakes this thread at its exit. */
struct streams {
    int guest[3];
    int output[OUTPUTS];
    int input;
};

struct pump {
    struct exchange *exchange;
    const struct plumbing *plumbing;
    struct streams *streams;
    int failure; /* The errno by which output or the report was lost. */
};

struct exchange exchange_new(uint64_t max_output) {
    return (struct exchange){
        .streams = {capture_new(max_output), capture_new(max_output)},
        .reply = message_new(MESSAGE_MAX_SIZE),
    };
}

void exchange_free(struct exchange *exchange) {
    for (size_t i = 0; i < OUTPUTS; i++)
        buffer_free(&exchange->streams[i].kept);
    message_free(&exchange->reply);
}

const char *exchange_note(const struct exchange *exchange, enum note_kind kind) {
    for (struct reader notes = exchange->notes; notes.left && !notes.failed;) {
        uint64_t found = reader_number(&notes);
        const char *text = reader_text(&notes);
        if (found == kind)
            return text;
    }
    return NULL;
}

static void close_streams(struct streams *streams) {
    for (size_t i = 0; i < COUNT(streams->guest); i++)
        drop_fd(&streams->guest[i]);
    for (size_t i = 0; i < OUTPUTS; i++)
        drop_fd(&streams->output[i]);
    drop_fd(&streams->input);
}

static bool open_pipe(int *read_end, int *write_end, const int *ours) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    *read_end = ends[0];
    *write_end = ends[1];
    return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

static void copy_terminal_size(int from, int to) {
    struct winsize size;
    if (ioctl(from, TIOCGWINSZ, &size) == 0)
        ioctl(to, TIOCSWINSZ, &size);
}

/* From the jail's own /dev/pts, so that the guest can find it by name. */
static bool open_terminal(struct streams *streams, const hutch_sandbox *sandbox,
                          const struct plumbing *plumbing) {
    int unlocked = 0, *master = &streams->output[0], *slave = &streams->guest[CALL_STDIN];
    *master = sandbox_open_unjudged(sandbox, "/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK);
    if (*master < 0 || ioctl(*master, TIOCSPTLCK, &unlocked) < 0)
        return false;
    *slave = ioctl(*master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    streams->input = fcntl(*master, F_DUPFD_CLOEXEC, 0);
    copy_terminal_size(plumbing->terminal_fd, *master);
    return *slave >= 0 && streams->input >= 0 && tcsetattr(*slave, TCSANOW, &plumbing->modes) == 0;
}

/* Fills `given` with the descriptors that the guest gets. */
static bool open_streams(struct streams *streams, const hutch_sandbox *sandbox,
                         const struct plumbing *plumbing, int *given) {
    int *guest = streams->guest, *output = streams->output;
    bool opened = plumbing->terminal ? open_terminal(streams, sandbox, plumbing)
                                     : open_pipe(&output[0], &guest[CALL_STDOUT], &output[0]);
    if (opened && !plumbing->terminal && !feeder_is_needless(plumbing, sandbox->null_device))
        opened = open_pipe(&guest[CALL_STDIN], &streams->input, &streams->input);
    if (opened && !plumbing->merged)
        opened = open_pipe(&output[1], &guest[CALL_STDERR], &output[1]);
    given[CALL_STDIN] = guest[CALL_STDIN] < 0 ? sandbox->null_device : guest[CALL_STDIN];
    given[CALL_STDOUT] = guest[plumbing->terminal ? CALL_STDIN : CALL_STDOUT];
    given[CALL_STDERR] = plumbing->merged ? given[CALL_STDOUT] : guest[CALL_STDERR];
    return opened;
}

static void keep_last_words(struct exchange *exchange, const char *data, size_t size) {
    char *words = exchange->last_words;
    size_t room = sizeof exchange->last_words - 1, old = strlen(words);
    size_t fresh = size < room ? size : room, kept = old < room - fresh ? old : room - fresh;
    memmove(words, words + old - kept, kept);
    memcpy(words + kept, data + size - fresh, fresh);
    words[kept + fresh] = '\0';
}

/* Returns whether it read anything. */
static bool move_output(struct pump *pump, size_t index) {
    int *fd = &pump->streams->output[index];
    char chunk[READ_SIZE];
    ssize_t got = *fd < 0 ? 0 : read(*fd, chunk, sizeof chunk);
    if (got <= 0) {
        if (got < 0 && error_is_shortage(errno))
            pump->failure = errno;
        if (got == 0 || (errno != EAGAIN && errno != EINTR))
            drop_fd(fd);
        return false;
    }
    const struct plumbing *plumbing = pump->plumbing;
    struct capture *capture = &pump->exchange->streams[index];
    if (index == 1 || plumbing->merged)
        keep_last_words(pump->exchange, chunk, (size_t)got);
    if (!plumbing->output) {
        capture_add(capture, chunk, (size_t)got);
        return true;
    }
    capture->total += (uint64_t)got;
    if (!plumbing->output(plumbing->output_context, index ? HUTCH_STDERR : HUTCH_STDOUT, chunk,
                          (size_t)got))
        drop_fd(fd);
    return true;
}

/* Returns whether the report has come, or is lost. */
static bool hear_reply(struct pump *pump, int socket) {
    struct exchange *exchange = pump->exchange;
    if (!message_receive(socket, &exchange->reply)) {
        pump->failure = errno == EAGAIN ? pump->failure : errno;
        return errno != EAGAIN;
    }
    if (exchange->reply.type == MESSAGE_SIGNAL && pump->plumbing->terminal)
        copy_terminal_size(pump->plumbing->terminal_fd, pump->streams->output[0]);
    if (exchange->reply.type != MESSAGE_REPORT)
        return false;
    exchange->notes = message_reader(&exchange->reply);
    reader_take(&exchange->notes, &exchange->report, sizeof exchange->report);
    return true;
}

/* Returns false if the jail ended first. Init keeps the deadline, so no wait here needs one. */
static bool pump_until_report(struct pump *pump, struct feeder *feeder, hutch_call *call,
                              int jail) {
    int socket = call->near_end;
    enum { STDOUT, STDERR, INPUT, REPLY, JAIL };
    for (;;) {
        int timeout_ms = -1;
        struct pollfd events[] = {
            [STDOUT] = {pump->streams->output[0], POLLIN, 0},
            [STDERR] = {pump->streams->output[1], POLLIN, 0},
            [INPUT] = feeder_wait(feeder, &timeout_ms),
            [REPLY] = {socket, POLLIN, 0},
            [JAIL] = {jail, POLLIN, 0},
        };
        if (call_poll(call, events, COUNT(events), timeout_ms) <= 0)
            continue;
        for (size_t i = 0; i < OUTPUTS; i++)
            if (events[i].revents)
                move_output(pump, i);
        if (events[REPLY].revents && hear_reply(pump, socket))
            return true;
        if (events[JAIL].revents)
            return false;
        if (events[INPUT].revents)
            feeder_step(feeder);
    }
}

static hutch_status send_request(const hutch_sandbox *sandbox, const struct request *request,
                                 const int *fds, size_t fd_count, hutch_error *err) {
    SCOPED(buffer_free) struct buffer body = {.limit = MESSAGE_MAX_SIZE};
    request_encode(request, &body);
    if (body.failed && errno == ENOMEM)
        return error_no_memory(err);
    if (body.failed)
        return error_set(
            err, HUTCH_LIMIT,
            "the arguments and environment may be at most 16 MiB; use stdin or a file");
    if (message_send(sandbox->jail.control, MESSAGE_CALL, body.data, body.length, fds, fd_count))
        return HUTCH_OK;
    if (errno == EPIPE || errno == ECONNRESET)
        return jail_explain_end(&sandbox->jail, err);
    return error_set(err, HUTCH_SYSTEM, "cannot send the call: %m; run fewer at once");
}

hutch_status exchange_run(struct exchange *exchange, const hutch_sandbox *sandbox, hutch_call *call,
                          const struct plumbing *plumbing, const struct request *request,
                          int module, hutch_error *err) {
    if (atomic_load(&call->cancelled)) {
        exchange->report.outcome = HUTCH_CANCELLED;
        return HUTCH_OK;
    }
    SCOPED(close_streams) struct streams streams = {{-1, -1, -1}, {-1, -1}, -1};
    int fds[] = {call->far_end, [1 + CALL_MODULE] = module};
    if (!open_streams(&streams, sandbox, plumbing, fds + 1))
        return error_set(err, HUTCH_SYSTEM,
                         "cannot open the call's streams: %m; run fewer at once");

    struct pump pump = {exchange, plumbing, &streams};
    SCOPED(feeder_finish) struct feeder feeder = FEEDER_NONE;
    if (streams.input >= 0)
        feeder = feeder_start(plumbing, streams.guest[CALL_STDIN], take_fd(&streams.input),
                              sandbox->null_device);
    /* Input that fits the pipe is all there, and ended, before the guest looks. */
    if (feeder.pending_size)
        feeder_step(&feeder);
    feeder_wait(&feeder, &(int){0});
    TRY(send_request(sandbox, request, fds, COUNT(fds) - (module < 0), err));
    if (!pump_until_report(&pump, &feeder, call, sandbox->jail.process))
        return jail_explain_end(&sandbox->jail, err);

    /* The call's processes are dead, but one may have handed its pipe to another call. */
    for (size_t i = 0; i < OUTPUTS; i++) {
        for (int reads = 0; reads < MAX_FINAL_READS && move_output(&pump, i);)
            reads++;
        capture_finish(&exchange->streams[i]);
        if (exchange->streams[i].kept.failed)
            return error_set(err, HUTCH_SYSTEM, "out of memory for output; lower --max-output");
    }
    if (pump.failure) {
        hutch_call_cancel(call);
        return error_set(err, HUTCH_SYSTEM, "cannot take the call's result: %s; run fewer at once",
                         strerror(pump.failure));
    }
    call->interrupt_was_typed = feeder.ends_with_interrupt;
    call_forget_signals(call);
    return feeder.chunk.failed ? error_no_memory(err) : HUTCH_OK;
}
