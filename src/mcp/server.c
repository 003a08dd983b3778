#include "mcp/server.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "mcp/serving.h"
#include "policy/policy.h"
#include "tools/json.h"

/* Nobody asked for this name, so MCP is served even if it cannot be had. */
static void take_usual_name(struct server *server) {
    char name[32];
    snprintf(name, sizeof name, "mcp-%d", (int)getpid());
    hutch_error error;
    if (hutch_live_open(name, "mcp", &server->live, &error) != HUTCH_OK)
        fprintf(stderr, "hutch: 'hutch ps' will not list this server: %s\n", error.message);
}

hutch_status server_open(struct server *server, const hutch_policy *policy, const char *name,
                         hutch_error *err) {
    *server =
        (struct server){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    if (name)
        TRY(hutch_live_open(name, "mcp", &server->live, err));
    else
        take_usual_name(server);
    hutch_policy served = *policy;
    served.home = policy->home ? policy->home : HOME_PER_WORK_DIR;
    return serving_start(server->live, &served, &server->toolbox, err);
}

static bool is_picked(const struct pending_call *call, struct call_filter filter) {
    return (!filter.client || filter.client == call->client) &&
           (!filter.message || filter.message == call->message) &&
           (!filter.id || yyjson_equals(filter.id, call->id));
}

static void cancel_while_locked(struct server *server, struct call_filter filter) {
    for (struct pending_call *call = server->calls; call; call = call->next)
        if (is_picked(call, filter)) {
            call->cancelled = true;
            hutch_tool_call_cancel(call->tool);
        }
    pthread_cond_broadcast(&server->changed);
}

void server_cancel(struct server *server, struct call_filter filter) {
    LOCKED(&server->lock);
    cancel_while_locked(server, filter);
}

size_t server_await_calls(struct server *server, uint64_t longest) {
    LOCKED(&server->lock);
    struct timespec deadline = timespec_of(clock_read(CLOCK_REALTIME) + longest);
    while (server->pending &&
           pthread_cond_timedwait(&server->changed, &server->lock, &deadline) == 0)
        continue;
    return server->pending;
}

void server_close(struct server *server) {
    LOCKED(&server->lock);
    server->closing = true;
    cancel_while_locked(server, (struct call_filter){0});
    while (server->users)
        pthread_cond_wait(&server->changed, &server->lock);
    if (server->live)
        hutch_live_close(server->live);
    else
        hutch_toolbox_close(server->toolbox);
    server->live = NULL;
    server->toolbox = NULL;
}

bool server_enter(struct server *server) {
    LOCKED(&server->lock);
    server->users += !server->closing;
    return !server->closing;
}

void server_leave(struct server *server) {
    LOCKED(&server->lock);
    if (--server->users == 0 && server->closing)
        pthread_cond_broadcast(&server->changed);
}

static struct pending_call **link_to(struct server *server, const struct pending_call *call) {
    struct pending_call **link = &server->calls;
    while (*link && *link != call)
        link = &(*link)->next;
    return link;
}

bool server_admit(struct server *server, struct pending_call *call) {
    LOCKED(&server->lock);
    if (server->pending == MAX_PENDING_CALLS)
        return false;
    call->admitted_at = clock_now();
    call->cancelled = server->closing;
    *link_to(server, NULL) = call;
    server->pending++;
    return true;
}

/* A client may send an edit and a read of its result without waiting between them. */
static bool must_follow_another(const struct server *server, const struct pending_call *call) {
    for (const struct pending_call *earlier = server->calls; call->in_order && earlier != call;
         earlier = earlier->next)
        if (earlier->in_order && !(earlier->read_only && call->read_only))
            return true;
    return false;
}

static bool wait_for_turn(struct server *server, struct pending_call *call) {
    LOCKED(&server->lock);
    while (!call->cancelled &&
           (server->running == MAX_RUNNING_CALLS || must_follow_another(server, call)))
        pthread_cond_wait(&server->changed, &server->lock);
    call->running = !call->cancelled;
    server->running += call->running;
    return call->running;
}

hutch_status server_run(struct server *server, struct pending_call *call, hutch_tool_result **out,
                        hutch_error *err) {
    hutch_status status = HUTCH_OK;
    if (wait_for_turn(server, call))
        status = hutch_toolbox_run(server->toolbox, call->tool, out, err);
    LOCKED(&server->lock);
    *link_to(server, call) = call->next;
    server->pending--;
    server->running -= call->running;
    pthread_cond_broadcast(&server->changed);
    return status;
}

/* A tool's total is unknown, so progress counts the heartbeats. */
static const char *heartbeat_of(struct arena *arena, struct pending_call *call, uint64_t age) {
    yyjson_mut_doc *out = json_new_document(arena);
    yyjson_mut_val *notification = yyjson_mut_obj(out);
    yyjson_mut_obj_add_str(out, notification, "jsonrpc", "2.0");
    yyjson_mut_obj_add_str(out, notification, "method", "notifications/progress");
    yyjson_mut_val *params = yyjson_mut_obj_add_obj(out, notification, "params");
    yyjson_mut_obj_add_val(out, params, "progressToken",
                           yyjson_val_mut_copy(out, call->progress_token));
    yyjson_mut_obj_add_uint(out, params, "progress", ++call->heartbeats);
    yyjson_mut_obj_add_str(out, params, "message",
                           arena_format(arena, "%s after %" PRIu64 " s",
                                        call->running ? "Running" : "Waiting for its turn",
                                        (age + SECOND / 2) / SECOND));
    return json_write_built(arena, notification);
}

bool server_put_heartbeats(struct server *server, struct call_filter filter, const char *before,
                           const char *after, struct buffer *into) {
    LOCKED(&server->lock);
    bool wanted = false;
    for (struct pending_call *call = server->calls; call; call = call->next) {
        if (!call->progress_token || call->cancelled || !is_picked(call, filter))
            continue;
        wanted = true;
        SCRATCH_ARENA(arena);
        uint64_t age = clock_now() - call->admitted_at;
        const char *text =
            age >= HEARTBEAT_SECONDS * SECOND / 2 ? heartbeat_of(&arena, call, age) : NULL;
        if (text && !arena.failed) {
            buffer_put(into, before, strlen(before));
            buffer_put(into, text, strlen(text));
            buffer_put(into, after, strlen(after));
        }
    }
    return wanted;
}
