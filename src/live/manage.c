/* Lists, asks, widens and stops other processes' sandboxes. */
#include <poll.h>

#include "base/clock.h"
#include "base/error.h"
#include "live/address.h"
#include "live/calls.h"
#include "live/connection.h"
#include "stage/open_file.h"

#define LIST_PATIENCE (2 * SECOND)
#define USUAL_PATIENCE (30 * SECOND)

static hutch_status ask(struct connection *connection, enum wire_type type, uint64_t patience,
                        hutch_error *err) {
    TRY(connection_send(connection, type, NULL, 0, err));
    uint64_t deadline = clock_now() + patience;
    for (uint64_t left; (left = clock_left(clock_now(), deadline));) {
        struct timespec timeout = timespec_of(left);
        if (ppoll(&(struct pollfd){connection->socket, POLLIN, 0}, 1, &timeout, NULL) > 0)
            return connection_hear(connection, err);
    }
    return connection_give_up(connection, err);
}

hutch_status hutch_live_stop(const char *name, hutch_error *err) {
    CONNECTION(connection, name);
    return ask(&connection, WIRE_STOP, USUAL_PATIENCE, err);
}

hutch_status hutch_live_allow(const char *name, const hutch_policy *more, hutch_error *err) {
    if (!more->given)
        return error_set(err, HUTCH_INVALID,
                         "say what to allow, as in '--allow-host example.com' or '--publish 8000'");
    CONNECTION(connection, name);
    wire_put_settings(&connection.request, more);
    return ask(&connection, WIRE_ALLOW, USUAL_PATIENCE, err);
}

hutch_status hutch_live_list_tools(const char *name, hutch_tool_fn *each, void *context,
                                   hutch_error *err) {
    CONNECTION(connection, name);
    TRY(ask(&connection, WIRE_LIST_TOOLS, USUAL_PATIENCE, err));
    struct reader from = message_reader(&connection.heard);
    for (size_t left = reader_count(&from); left && !from.failed; left--) {
        hutch_tool tool = {.name = reader_text(&from)};
        tool.description = reader_text(&from);
        tool.input_schema = reader_text(&from);
        tool.read_only = reader_number(&from);
        tool.in_order = reader_number(&from);
        if (!from.failed)
            each(context, &tool);
    }
    return wire_check_taken(&from, err);
}

hutch_status hutch_live_open_file(const char *name, const char *path, int *fd, hutch_error *err) {
    CONNECTION(connection, name);
    TRY(ask(&connection, WIRE_FIND_STAGE, USUAL_PATIENCE, err));
    struct reader from = message_reader(&connection.heard);
    const char *stage = wire_take_optional(&from);
    TRY(wire_check_taken(&from, err));
    SCOPED(store_close) struct store store = NO_STORE;
    if (stage)
        TRY(store_open(&store, stage, err));
    return stage_open_file(stage ? &store : NULL, path, fd, err);
}

/* One that has ended meanwhile, or is a stranger's, is left out. */
static void describe(const char *name, hutch_live_fn *each, void *context) {
    CONNECTION(connection, name);
    hutch_status status = ask(&connection, WIRE_DESCRIBE, LIST_PATIENCE, NULL);
    hutch_live_info info = {.name = name, .pid = connection.server};
    if (status == HUTCH_OK) {
        struct reader from = message_reader(&connection.heard);
        info.kind = reader_text(&from);
        info.work_dir = wire_take_optional(&from);
        info.age_seconds = reader_number(&from);
        info.jobs = reader_number(&from);
        info.calls = reader_number(&from);
    }
    if (status == HUTCH_OK || connection.gave_up)
        each(context, &info);
}

hutch_status hutch_live_list(hutch_live_fn *each, void *context, hutch_error *err) {
    SCRATCH_ARENA(arena);
    text_list names = {0};
    TRY(address_list_names(&arena, &names, err));
    FOR_EACH (name, names)
        describe(*name, each, context);
    return HUTCH_OK;
}
