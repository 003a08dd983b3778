#include "http/errand.h"

#include <microhttpd.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/thread.h"

#define EVENT_START "event: message\ndata: "

static void *finish(void *argument) {
    struct errand *errand = argument;
    transaction_finish(errand->transaction);
    eventfd_write(errand->done, 1);
    return NULL;
}

void errand_start(struct errand *errand, struct transaction *transaction, int socket) {
    *errand = (struct errand){.transaction = transaction,
                              .socket = socket,
                              .done = eventfd(0, EFD_CLOEXEC),
                              .events.limit = SIZE_MAX / 2};
    errand->running = errand->done >= 0 && thread_start(&errand->thread, finish, errand, 0);
    if (!errand->running) {
        drop_fd(&errand->done);
        transaction_finish(transaction);
    }
}

static struct call_filter calls_of(const struct errand *errand) {
    return (struct call_filter){.message = errand->transaction};
}

/* A modern client cancels by leaving. A legacy one sends a notification, so its call goes on. */
static void note_departure(struct errand *errand) {
    errand->socket = -1;
    if (errand->transaction->is_modern)
        server_cancel(errand->transaction->server, calls_of(errand));
}

static void join(struct errand *errand) {
    pthread_join(errand->thread, NULL);
    drop_fd(&errand->done);
    errand->running = false;
}

bool errand_wait(struct errand *errand) {
    if (!errand->running)
        return true;
    struct pollfd watched[] = {{.fd = errand->done, .events = POLLIN},
                               {.fd = errand->socket, .events = POLLRDHUP}};
    poll(watched, COUNT(watched), HEARTBEAT_SECONDS * 1000);
    if (watched[0].revents)
        join(errand);
    else if (watched[1].revents)
        note_departure(errand);
    return !errand->running;
}

static void put_next_events(struct errand *errand, bool is_first) {
    const struct transaction *transaction = errand->transaction;
    /* The first heartbeat is due at once, since the stream begins only after a wait. */
    if (is_first ? errand->running : !errand_wait(errand)) {
        server_put_heartbeats(transaction->server, calls_of(errand), EVENT_START, "\n\n",
                              &errand->events);
        return;
    }
    errand->has_said_all = true;
    if (transaction->reply) {
        buffer_put(&errand->events, EVENT_START, strlen(EVENT_START));
        buffer_put(&errand->events, transaction->reply, transaction->reply_size);
        buffer_put(&errand->events, "\n", 1);
    }
}

ssize_t errand_read_events(void *argument, uint64_t position, char *into, size_t size) {
    struct errand *errand = argument;
    struct buffer *events = &errand->events;
    for (bool is_first = position == 0; errand->sent == events->length; is_first = false) {
        if (errand->has_said_all)
            return MHD_CONTENT_READER_END_OF_STREAM;
        errand->sent = events->length = 0;
        put_next_events(errand, is_first);
        if (events->failed)
            return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    size_t left = events->length - errand->sent, taken = left < size ? left : size;
    memcpy(into, events->data + errand->sent, taken);
    errand->sent += taken;
    return (ssize_t)taken;
}

void errand_end(struct errand *errand) {
    if (errand->running) {
        note_departure(errand);
        join(errand);
    }
    buffer_free(&errand->events);
}
