/* The thread that accepts a connection also serves it, so a call wakes no second thread. Idle
 * threads wait on one epoll set, for connections and for the signals of the calls under way. */
#include "live/server.h"

#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "live/answer.h"
#include "tools/toolbox.h"

enum { MAX_IDLE_THREADS = 4, MAX_THREADS = MAX_CALLS_AT_ONCE + MAX_IDLE_THREADS };

/* Any higher event is the id of a visit whose channel has news. */
enum event { CLIENT_WAITS, CLOSING, JAIL_ENDED };

static bool watch(const hutch_live *live, int operation, int fd, uint64_t event) {
    struct epoll_event wanted = {EPOLLIN | (event == CLOSING ? 0 : EPOLLONESHOT), {.u64 = event}};
    return epoll_ctl(live->events, operation, fd, &wanted) == 0;
}

static hutch_status refuse_as_stopping(const hutch_live *live, hutch_error *err) {
    return error_set(err, HUTCH_INVALID, "the sandbox '%s' is stopping; start it again",
                     live->name);
}

hutch_status visit_begin_call(struct visit *visit, hutch_call *call, hutch_error *err) {
    hutch_live *live = visit->live;
    LOCKED(&live->lock);
    if (live->closing)
        return refuse_as_stopping(live, err);
    if (!watch(live, EPOLL_CTL_ADD, visit->request.fds[WIRE_CHANNEL], visit->id))
        return error_set(err, HUTCH_SYSTEM, "cannot start the call: %m; run fewer at once");
    visit->call = call;
    live->calls++;
    return HUTCH_OK;
}

void visit_end_call(struct visit *visit) {
    LOCKED(&visit->live->lock);
    epoll_ctl(visit->live->events, EPOLL_CTL_DEL, visit->request.fds[WIRE_CHANNEL], NULL);
    visit->call = NULL;
    visit->live->calls--;
}

void visit_ask_to_stop(struct visit *visit) {
    hutch_live *live = visit->live;
    pthread_mutex_lock(&live->lock);
    LIST_ADD(&live->arena, &live->stoppers, visit->socket);
    if (!live->arena.failed)
        visit->socket = -1;
    pthread_mutex_unlock(&live->lock);
    live->stop(live->stop_context);
}

static void hear_channel(hutch_live *live, uint64_t id) {
    LOCKED(&live->lock);
    struct visit *visit = live->visits;
    while (visit && visit->id != id)
        visit = visit->next;
    if (!visit || !visit->call)
        return;
    int channel = visit->request.fds[WIRE_CHANNEL];
    SCOPED(message_free) struct message news = message_new(sizeof(uint64_t));
    bool heard = message_receive(channel, &news);
    if (heard ? news.type == MESSAGE_CANCEL : errno != EAGAIN) {
        hutch_call_cancel(visit->call);
        return;
    }
    struct reader from = message_reader(&news);
    uint64_t number = reader_number(&from);
    if (heard && news.type == MESSAGE_SIGNAL)
        hutch_call_signal(visit->call, (int)number);
    else if (heard && news.type == WIRE_CLOSE_STREAM && number <= HUTCH_STDERR)
        visit->stream_is_closed[number] = true;
    watch(live, EPOLL_CTL_MOD, channel, id);
}

static void *serve(void *argument);

/* The caller has the lock. */
static bool add_idle_thread(hutch_live *live) {
    pthread_t thread;
    errno = EAGAIN;
    if (live->threads == MAX_THREADS || !thread_start(&thread, serve, live, 0))
        return false;
    pthread_detach(thread);
    live->threads++;
    live->idle_threads++;
    return true;
}

/* One thread always stays idle, or nothing would hear of a client's death. */
static hutch_status admit(struct visit *visit, hutch_error *err) {
    hutch_live *live = visit->live;
    pid_t client;
    const char *difference = peer_check(visit->socket, &live->confinement, &client);
    if (difference)
        return error_set(err, HUTCH_DENIED, "the sandbox '%s' refuses this caller: it %s",
                         live->name, difference);
    LOCKED(&live->lock);
    if (live->closing)
        return refuse_as_stopping(live, err);
    if (live->idle_threads == 1 && !add_idle_thread(live))
        return error_set(err, HUTCH_LIMIT, "cannot start the call: %m; run fewer at once");
    live->idle_threads--;
    visit->id = ++live->last_id;
    visit->next = live->visits;
    live->visits = visit;
    return HUTCH_OK;
}

/* Returns whether the thread is still needed. */
static bool dismiss(struct visit *visit) {
    hutch_live *live = visit->live;
    LOCKED(&live->lock);
    struct visit **link = &live->visits;
    while (*link != visit)
        link = &(*link)->next;
    *link = visit->next;
    bool needed = live->idle_threads < MAX_IDLE_THREADS;
    live->idle_threads += needed;
    return needed;
}

static bool receive_client(hutch_live *live) {
    struct visit visit = {
        .live = live,
        .socket = accept4(live->listener, NULL, NULL, SOCK_CLOEXEC),
        .request = message_new(MESSAGE_INLINE_SIZE),
    };
    /* Out of descriptors: the client waits until some are free. */
    if (visit.socket < 0 && errno != EAGAIN)
        nanosleep(&(struct timespec){.tv_nsec = 10 * MILLISECOND}, NULL);
    watch(live, EPOLL_CTL_MOD, live->listener, CLIENT_WAITS);
    if (visit.socket < 0)
        return true;
    hutch_error error;
    bool needed = true;
    if (admit(&visit, &error) == HUTCH_OK) {
        answer_client(&visit);
        needed = dismiss(&visit);
    } else {
        wire_send_error(visit.socket, &error);
    }
    message_free(&visit.request);
    drop_fd(&visit.socket);
    return needed;
}

static void *serve(void *argument) {
    hutch_live *live = argument;
    for (bool needed = true; needed && !live->closing;) {
        struct epoll_event event;
        if (epoll_wait(live->events, &event, 1, -1) != 1)
            continue;
        if (event.data.u64 == CLIENT_WAITS)
            needed = receive_client(live);
        else if (event.data.u64 == JAIL_ENDED)
            live->stop(live->stop_context);
        else if (event.data.u64 != CLOSING)
            hear_channel(live, event.data.u64);
    }
    LOCKED(&live->lock);
    live->threads--;
    pthread_cond_signal(&live->changed);
    return NULL;
}

static hutch_status take_name(hutch_live *live, const char *name, hutch_error *err) {
    struct live_address address;
    TRY(address_of(name, &address, err));
    TRY(peer_own_confinement(&live->confinement, err));
    snprintf(live->name, sizeof live->name, "%s", name);
    live->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (live->listener >= 0 &&
        bind(live->listener, (const struct sockaddr *)&address.place, address.size) == 0 &&
        listen(live->listener, SOMAXCONN) == 0)
        return HUTCH_OK;
    if (errno == EADDRINUSE)
        return error_set(err, HUTCH_INVALID,
                         "the name '%s' is in use; end that sandbox with 'hutch stop %s', or "
                         "choose another name",
                         name, name);
    return error_set(err, HUTCH_SYSTEM, "cannot listen for calls: %m");
}

hutch_status hutch_live_open(const char *name, const char *kind, hutch_live **out,
                             hutch_error *err) {
    hutch_live *live = malloc(sizeof *live);
    if (!live)
        return error_no_memory(err);
    *live = (hutch_live){
        .opened_at = clock_now(),
        .listener = -1,
        .events = -1,
        .closing_signal = -1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .last_id = JAIL_ENDED,
    };
    snprintf(live->kind, sizeof live->kind, "%s", kind);
    hutch_status status = take_name(live, name, err);
    if (status == HUTCH_OK)
        *out = live;
    else
        hutch_live_close(live);
    return status;
}

hutch_status hutch_live_serve(hutch_live *live, hutch_toolbox *toolbox, hutch_stop_fn *stop,
                              void *context, hutch_error *err) {
    LOCKED(&live->lock);
    live->toolbox = toolbox;
    live->stop = stop;
    live->stop_context = context;
    live->events = epoll_create1(EPOLL_CLOEXEC);
    live->closing_signal = eventfd(0, EFD_CLOEXEC);
    if (live->events < 0 || live->closing_signal < 0 ||
        !watch(live, EPOLL_CTL_ADD, live->closing_signal, CLOSING) ||
        !watch(live, EPOLL_CTL_ADD, toolbox->sandbox->jail.process, JAIL_ENDED) ||
        !watch(live, EPOLL_CTL_ADD, live->listener, CLIENT_WAITS) || !add_idle_thread(live))
        return error_set(err, HUTCH_SYSTEM, "cannot listen for calls: %m");
    return HUTCH_OK;
}

/* Clients get a second to take their results. One that is stopped or silent is then cut off. */
static void end_visits(hutch_live *live) {
    LOCKED(&live->lock);
    live->closing = true;
    for (struct visit *visit = live->visits; visit; visit = visit->next)
        if (visit->call)
            hutch_call_cancel(visit->call);
    if (live->threads)
        eventfd_write(live->closing_signal, 1);
    struct timespec deadline = timespec_of(clock_read(CLOCK_REALTIME) + SECOND);
    while (live->threads && pthread_cond_timedwait(&live->changed, &live->lock, &deadline) == 0)
        continue;
    for (struct visit *visit = live->visits; visit; visit = visit->next)
        shutdown(visit->socket, SHUT_RDWR);
    while (live->threads)
        pthread_cond_wait(&live->changed, &live->lock);
}

void hutch_live_close(hutch_live *live) {
    if (!live)
        return;
    end_visits(live);
    hutch_toolbox_close(live->toolbox);
    drop_fd(&live->listener);
    drop_fd(&live->events);
    drop_fd(&live->closing_signal);
    FOR_EACH (stopper, live->stoppers) {
        wire_send(*stopper, WIRE_DONE, NULL, 0, NULL, 0);
        drop_fd(stopper);
    }
    pthread_mutex_destroy(&live->lock);
    pthread_cond_destroy(&live->changed);
    arena_free(&live->arena);
    free(live);
}
