#include "sandbox/gateway.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/time.h>

#include "base/error.h"
#include "base/scope.h"
#include "jail/launch.h"
#include "policy/upstream.h"

enum { PATIENCE_SECONDS = 10 };

static void add_variables(struct arena *arena, text_list *into, const char *const *names) {
    for (; *names; names++) {
        const char *value = getenv(*names);
        if (value && *value)
            LIST_ADD(arena, into, arena_format(arena, "%s=%s", *names, value));
    }
}

text_list gateway_variables(struct arena *arena) {
    text_list env = {0};
    add_variables(arena, &env, upstream_proxy_variables);
    add_variables(arena, &env, upstream_trust_variables);
    LIST_ADD(arena, &env, NULL);
    return env;
}

static bool send_start(const struct gateway *gateway, int control, const struct audit_log *audit,
                       int gate_end) {
    SCOPED(buffer_free) struct buffer body = {.limit = MESSAGE_MAX_SIZE};
    const struct network_settings *settings = &gateway->settings;
    buffer_put_text(&body, audit->sandbox);
    buffer_put_list(&body, &settings->allowed_hosts);
    buffer_put_list(&body, &settings->blocked_networks);
    buffer_put_list(&body, &settings->blocked_urls);
    buffer_put_list(&body, &settings->secrets);
    FOR_EACH (value, gateway->secret_values)
        buffer_put_text(&body, *value);
    int fds[] = {[GATE_JAIL_SOCKET] = gate_end, [GATE_AUDIT_LOG] = audit->fd};
    return !body.failed &&
           message_send(control, GATE_START, body.data, body.length, fds, audit->fd < 0 ? 1 : 2);
}

static void close_both(int (*ends)[2]) {
    drop_fd(&(*ends)[0]);
    drop_fd(&(*ends)[1]);
}

hutch_status gateway_start(struct gateway *gateway, const char *program_dir,
                           const struct audit_log *audit, hutch_error *err) {
    SCOPED(close_both) int control[2] = {-1, -1};
    SCOPED(close_both) int jail[2] = {-1, -1};
    if (!message_channel(control, 0) || !message_channel(jail, 0) ||
        !send_start(gateway, control[0], audit, jail[1]))
        return error_set(err, HUTCH_SYSTEM, "cannot start the network gate: %m");
    char program[PATH_MAX + sizeof "/hutch-gate"];
    snprintf(program, sizeof program, "%s/hutch-gate", program_dir);
    hutch_status status =
        launch_program(program, (char *const[]){"hutch-gate", NULL}, (char *const *)gateway->env.at,
                       control[1], -1, &gateway->process, err);
    if (status != HUTCH_OK) {
        launch_await_end(&gateway->process);
        return status;
    }
    gateway->control = take_fd(&control[0]);
    gateway->has_started = true;
    gateway->jail_end = take_fd(&jail[0]);
    return HUTCH_OK;
}

bool gateway_ask(const struct gateway *gateway, enum gate_message type, const void *body,
                 size_t size, const int *listeners, struct message *answer) {
    SCOPED(close_both) int reply[2] = {-1, -1};
    if (!gateway->has_started || !message_channel(reply, 0))
        return false;
    int fds[MESSAGE_MAX_FDS] = {reply[1]};
    size_t count = 1;
    while (listeners && *listeners >= 0)
        fds[count++] = *listeners++;
    bool asked = message_send(gateway->control, type, body, size, fds, count);
    drop_fd(&reply[1]);
    setsockopt(reply[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = PATIENCE_SECONDS},
               sizeof(struct timeval));
    return asked && message_receive(reply[0], answer);
}

/* Its socket closes a moment before it can be waited for, and no later than its connections. */
bool gateway_has_died(const struct gateway *gateway) {
    return gateway->has_started && poll(&(struct pollfd){gateway->control, 0, 0}, 1, 0) > 0;
}

void gateway_stop(struct gateway *gateway, bool is_owner) {
    /* A forked copy of the handle must not end its parent's gate. */
    if (gateway->control >= 0 && is_owner)
        shutdown(gateway->control, SHUT_RDWR);
    drop_fd(&gateway->control);
    drop_fd(&gateway->jail_end);
    launch_await_end(&gateway->process);
}
