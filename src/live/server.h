/* A toolbox that other processes call into, and the connections that it serves. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "live/address.h"
#include "live/peer.h"
#include "live/wire.h"

/* One connection. It lives on the stack of the thread that serves it. */
struct visit {
    hutch_live *live;
    struct visit *next;
    uint64_t id;
    int socket;
    struct message request;
    hutch_call *call; /* Set, under the lock, while it runs. */
    atomic_bool stream_is_closed[HUTCH_STDERR + 1];
};

struct hutch_live {
    char name[MAX_LIVE_NAME + 1], kind[16];
    struct confinement confinement;
    uint64_t opened_at;
    hutch_toolbox *toolbox;
    hutch_stop_fn *stop;
    void *stop_context;
    int listener, events;
    int closing_signal; /* An eventfd that sends idle threads away. */

    pthread_mutex_t lock; /* For what follows. */
    pthread_cond_t changed;
    struct visit *visits;
    uint64_t last_id;
    size_t threads, idle_threads, calls;
    struct arena arena;
    LIST(int) stoppers; /* Connections that wait to hear that all has ended. */
    atomic_bool closing;
};

/* Between these two, the client's signals reach `call`, and its death or a stop cancels it. */
hutch_status visit_begin_call(struct visit *visit, hutch_call *call, hutch_error *err);
void visit_end_call(struct visit *visit);
/* Takes the visit's socket, which is answered once the sandbox has ended. */
void visit_ask_to_stop(struct visit *visit);
