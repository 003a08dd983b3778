/* The toolbox that all clients share, and the tool calls that are under way in it. */
#pragma once

#include <pthread.h>
#include <yyjson.h>

#include "base/buffer.h"
#include "hutch.h"

enum { MAX_RUNNING_CALLS = 32, MAX_PENDING_CALLS = 256, HEARTBEAT_SECONDS = 1 };

/* Once a call is admitted, other threads read it, under the server's lock. */
struct pending_call {
    bool in_order, read_only;
    struct pending_call *next;
    hutch_tool_call *tool;
    uint64_t client;
    const void *message; /* Tells apart the calls that came in different messages. */
    yyjson_val *id, *progress_token;
    uint64_t admitted_at, heartbeats;
    bool running, cancelled;
};

struct server {
    hutch_toolbox *toolbox;
    hutch_live *live; /* Owns the toolbox, unless it is NULL. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct pending_call *calls; /* The oldest first. */
    size_t pending, running, users;
    bool closing;
};

/* Picks calls. A member that is zero picks any. */
struct call_filter {
    uint64_t client;
    const void *message;
    yyjson_val *id;
};

/* Its sandbox is a live one, called `name`, or mcp-PID if that is NULL. Prints warnings on stderr.
 */
hutch_status server_open(struct server *server, const hutch_policy *policy, const char *name,
                         hutch_error *err);
/* Cancels every call, waits for the users to leave, and ends the toolbox. Threads may still use
 * `server` afterwards: they find it closed. */
void server_close(struct server *server);

/* The toolbox stays open between these two. Entering fails once the server is closing. */
bool server_enter(struct server *server);
void server_leave(struct server *server);

/* Makes `call` known, so that it can be cancelled. Fails if too many are pending. */
bool server_admit(struct server *server, struct pending_call *call);
/* Runs an admitted call in its turn, then forgets it. A cancelled call may give no result. */
hutch_status server_run(struct server *server, struct pending_call *call, hutch_tool_result **out,
                        hutch_error *err);
void server_cancel(struct server *server, struct call_filter filter);
/* Appends a progress notification, between `before` and `after`, for each call that is due one.
 * Returns whether any call will want another. */
bool server_put_heartbeats(struct server *server, struct call_filter filter, const char *before,
                           const char *after, struct buffer *into);
/* Waits at most `longest` for the calls under way to end. Returns how many are left. */
size_t server_await_calls(struct server *server, uint64_t longest);
