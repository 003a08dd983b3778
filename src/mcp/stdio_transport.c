/* The thread that reads a request also runs it and writes the reply, so a call wakes no second
 * thread. Idle threads wait on one epoll set. The turn to read is a one-shot event in it: a thread
 * arms it again before it runs a call, and another wakes only if more input comes meanwhile. */
#include "mcp/stdio_transport.h"

#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/lines.h"
#include "base/scheduler.h"
#include "base/stream.h"
#include "base/thread.h"
#include "mcp/ending.h"
#include "mcp/transaction.h"

/* An ordinary transaction fits its scratch on the stack, which spares it musl's mmap and munmap. */
enum { MAX_IDLE_THREADS = 4, SCRATCH_SIZE = 512 << 10 };

/* A thread also waits while its reply is not read, so a client that only writes is held back. */
enum { MAX_THREADS = 2 * MAX_PENDING_CALLS };

enum event { INPUT_IS_READY, LINES_ARE_LEFT, HEARTBEAT_IS_DUE };

struct transport {
    struct server server;
    int events, timer;
    int always_ready;
    int input_signal; /* Stdin; or `always_ready` if stdin is a file, which epoll refuses. */
    atomic_int threads, idle_threads;
    atomic_bool timer_is_set;
    pthread_mutex_t output_lock;
    atomic_uint turns; /* Epoll orders them, but C's rules and ThreadSanitizer do not know that. */
    /* These belong to the thread whose turn it is. */
    struct lines lines;
    struct client client;
};

static bool watch(const struct transport *transport, int operation, int fd, enum event event) {
    struct epoll_event once = {.events = EPOLLIN | EPOLLONESHOT, .data.u32 = event};
    return epoll_ctl(transport->events, operation, fd, &once) == 0;
}

/* A client that has closed stdout is gone. */
static void write_while_locked(const char *data, size_t size) {
    if (!stream_write(STDOUT_FILENO, data, size, NULL))
        ending_request();
}

static void finish(struct transport *transport, struct transaction *transaction) {
    transaction_finish(transaction);
    if (transaction->reply) {
        LOCKED(&transport->output_lock);
        write_while_locked(transaction->reply, transaction->reply_size);
    }
}

static void schedule_heartbeat(struct transport *transport) {
    if (atomic_exchange(&transport->timer_is_set, true))
        return;
    timerfd_settime(transport->timer, 0, &(struct itimerspec){.it_value.tv_sec = HEARTBEAT_SECONDS},
                    NULL);
    watch(transport, EPOLL_CTL_MOD, transport->timer, HEARTBEAT_IS_DUE);
}

/* The lock is held from the start, so that no heartbeat can follow its call's result. */
static void send_heartbeats(struct transport *transport) {
    LOCKED(&transport->output_lock);
    transport->timer_is_set = false;
    SCOPED(buffer_free) struct buffer lines = {.limit = MAX_MESSAGE_SIZE};
    if (server_put_heartbeats(&transport->server, (struct call_filter){0}, "", "\n", &lines))
        schedule_heartbeat(transport);
    if (lines.length && !lines.failed)
        write_while_locked(lines.data, lines.length);
}

static void *serve(void *argument);

static bool add_idle_thread(struct transport *transport) {
    pthread_t thread;
    transport->idle_threads++;
    if (++transport->threads <= MAX_THREADS &&
        thread_start(&thread, serve, transport, SCRATCH_SIZE))
        return pthread_detach(thread) == 0;
    transport->threads--;
    transport->idle_threads--;
    return false;
}

/* If no thread can be had, input waits until this one is back. */
static void become_busy(struct transport *transport) {
    if (--transport->idle_threads == 0)
        add_idle_thread(transport);
}

/* Returns whether the thread is still needed. */
static bool become_idle(struct transport *transport) {
    if (transport->idle_threads >= MAX_IDLE_THREADS)
        return false;
    transport->idle_threads++;
    return true;
}

static void pass_turn(struct transport *transport) {
    bool has_more = lines_may_have_more(&transport->lines);
    transport->turns++;
    if (has_more)
        watch(transport, EPOLL_CTL_MOD, transport->always_ready, LINES_ARE_LEFT);
    else
        watch(transport, EPOLL_CTL_MOD, transport->input_signal, INPUT_IS_READY);
}

/* A script may close stdin right after its last request, so quick calls get to finish. */
static void end_with_input(struct transport *transport) {
    size_t left = server_await_calls(&transport->server, SECOND / 2);
    if (left)
        fprintf(stderr, "hutch: stdin has ended; calls cancelled: %zu\n", left);
    ending_request();
}

/* Answers lines in order, up to the first that calls a tool. Returns whether there was one. */
static bool take_turn(struct transport *transport) {
    _Alignas(max_align_t) char scratch[SCRATCH_SIZE];
    for (struct reader line; lines_next(&transport->lines, &line);) {
        SCOPED(transaction_free) struct transaction transaction = {.arena = {.next = scratch, .left = sizeof scratch}};
        transaction_begin(&transaction, &transport->server, &transport->client, line, NULL);
        if (transaction.wants_progress)
            schedule_heartbeat(transport);
        if (transaction.calls_tools) {
            become_busy(transport);
            pass_turn(transport);
        }
        finish(transport, &transaction);
        if (transaction.calls_tools)
            return true;
    }
    if (transport->lines.ended)
        end_with_input(transport);
    else
        pass_turn(transport);
    return false;
}

static void *serve(void *argument) {
    struct transport *transport = argument;
    for (bool was_busy = false; !was_busy || become_idle(transport);) {
        struct epoll_event event;
        while (epoll_wait(transport->events, &event, 1, -1) != 1)
            continue;
        if (event.data.u32 == HEARTBEAT_IS_DUE) {
            become_busy(transport);
            send_heartbeats(transport);
            was_busy = true;
            continue;
        }
        transport->turns++;
        if (event.data.u32 == INPUT_IS_READY)
            lines_fill(&transport->lines, STDIN_FILENO);
        was_busy = take_turn(transport);
    }
    transport->threads--;
    return NULL;
}

static bool start(struct transport *transport) {
    transport->events = epoll_create1(EPOLL_CLOEXEC);
    transport->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    transport->always_ready = eventfd(1, EFD_CLOEXEC);
    struct epoll_event unarmed = {0};
    if (transport->events < 0 || transport->timer < 0 || transport->always_ready < 0 ||
        epoll_ctl(transport->events, EPOLL_CTL_ADD, transport->timer, &unarmed) < 0 ||
        epoll_ctl(transport->events, EPOLL_CTL_ADD, transport->always_ready, &unarmed) < 0)
        return false;
    if (!watch(transport, EPOLL_CTL_ADD, STDIN_FILENO, INPUT_IS_READY)) {
        if (errno != EPERM)
            return false;
        transport->input_signal = transport->always_ready;
        pass_turn(transport);
    }
    return add_idle_thread(transport);
}

/* Lets a line that is on its way out be completed, unless the client has stopped reading. */
static void close_output(struct transport *transport) {
    struct timespec deadline = timespec_of(clock_read(CLOCK_REALTIME) + SECOND / 2);
    pthread_mutex_timedlock(&transport->output_lock, &deadline);
}

hutch_status stdio_serve(const hutch_policy *policy, const char *name, hutch_error *err) {
    /* Static, since its threads outlive this call. */
    static struct transport transport = {
        .input_signal = STDIN_FILENO, .output_lock = PTHREAD_MUTEX_INITIALIZER, .client.id = 1};
    transport.lines = lines_new(MAX_MESSAGE_SIZE);
    scheduler_ask_short_slice();
    ending_hold_signals();
    TRY(server_open(&transport.server, policy, name, err));
    hutch_status status = HUTCH_OK;
    if (start(&transport))
        ending_wait();
    else
        status = error_set(err, HUTCH_SYSTEM, "cannot serve on stdin: %m");
    server_close(&transport.server);
    close_output(&transport);
    return status;
}
