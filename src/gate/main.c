/* Starts the gate, and hands each message of the supervisor and of init to the part that serves it.
 * Every signal stays blocked, so the gate ends only with its sandbox. */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "base/message.h"
#include "base/scope.h"
#include "gate/authority.h"
#include "gate/client_hello.h"
#include "gate/confine.h"
#include "gate/connection.h"
#include "gate/inspect.h"
#include "gate/ledger.h"
#include "gate/pool.h"
#include "gate/publish.h"
#include "gate/rules.h"
#include "gate/vault.h"
#include "gate/web.h"

struct gate gate;

/* Returns false if there is nothing to serve. */
static bool receive(struct source *source, struct message *into) {
    bool received = message_receive(source->fd, into);
    if (!received && errno == EPIPE)
        pool_finish();
    else
        pool_resume(source);
    return received;
}

static void settle(struct reader from, int reply) {
    uint64_t call = reader_number(&from), passages = reader_number(&from);
    SCOPED(buffer_free) struct buffer remarks = ledger_settle(call, passages);
    message_send(reply, GATE_REMARKS, remarks.data, remarks.length, NULL, 0);
}

static void create_authority(int reply) {
    SCOPED(buffer_free) struct buffer pem = {.limit = MAX_REMARKS_SIZE};
    if (authority_create(&pem))
        message_send(reply, GATE_AUTHORITY, pem.data, pem.length, NULL, 0);
}

static void serve_supervisor(struct source *source) {
    SCOPED(message_free) struct message message = message_new(MESSAGE_MAX_SIZE);
    if (!receive(source, &message))
        return;
    struct reader from = message_reader(&message);
    int reply = message.fds[0];
    bool is_done = true;
    if (message.type == GATE_SETTLE) {
        settle(from, reply);
        return;
    }
    if (message.type == GATE_AUTHORITY) {
        create_authority(reply);
        return;
    }
    if (message.type == GATE_ALLOW) {
        is_done = rules_allow(reader_text(&from));
    } else {
        uint16_t port = (uint16_t)reader_number(&from);
        for (int *listener = &message.fds[1]; *listener >= 0; listener++)
            is_done &= publish_serve(take_fd(listener), port);
    }
    if (is_done)
        message_send(reply, GATE_REMARKS, NULL, 0, NULL, 0);
}

static void serve_jail(struct source *source) {
    struct gate_request request;
    SCOPED(message_free) struct message message = message_new(sizeof request);
    if (!receive(source, &message))
        return;
    struct reader from = message_reader(&message);
    reader_take(&from, &request, sizeof request);
    request.target.host.name[MAX_NAME_LENGTH] = '\0';
    SCOPED(ledger_end) struct passage passage;
    ledger_begin(&passage, request.call);
    bool is_full = pool_busy_count() > MAX_CONNECTIONS;
    if (is_full)
        ledger_fail(&passage, 0, "a sandbox may have at most %d connections at once",
                    MAX_CONNECTIONS);
    if (message.type == GATE_WEB && is_full)
        web_fail(&passage, message.fds[0], ENOBUFS);
    else if (message.type == GATE_WEB)
        web_serve(&passage, message.fds[0]);
    else if (is_full)
        connection_answer(&request, ENOBUFS);
    else
        connection_serve(&passage, &request, message.fds[0]);
}

/* Returns false if this is not a start by a supervisor. */
static bool take_start(struct network_rules *rules) {
    SCOPED(message_free) struct message start = message_new(MESSAGE_MAX_SIZE);
    if (!message_receive(GATE_CONTROL_SOCKET, &start) || start.type != GATE_START)
        return false;
    SCRATCH_ARENA(arena);
    struct reader from = message_reader(&start);
    struct network_settings settings;
    snprintf(gate.audit.sandbox, sizeof gate.audit.sandbox, "%s", reader_text(&from));
    settings.allowed_hosts = reader_list(&from, &arena);
    settings.blocked_networks = reader_list(&from, &arena);
    settings.blocked_urls = reader_list(&from, &arena);
    settings.secrets = reader_list(&from, &arena);
    gate.jail = take_fd(&start.fds[GATE_JAIL_SOCKET]);
    gate.audit.fd = take_fd(&start.fds[GATE_AUDIT_LOG]);
    *rules = rules_start(&settings);
    FOR_EACH (secret, rules->secrets)
        if (!vault_add(secret, reader_text(&from)))
            return false;
    return !from.failed && !arena.failed;
}

int main(void) {
    struct network_rules rules;
    if (!take_start(&rules)) {
        fputs("hutch-gate is a part of hutch, and is not run by hand\n", stderr);
        return 2;
    }
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    static struct source supervisor = {GATE_CONTROL_SOCKET, serve_supervisor},
                         jail = {-1, serve_jail};
    jail.fd = gate.jail;
    if (!confine_gate() || !pool_start() || !pool_add(&supervisor) || !pool_add(&jail))
        return 1;
    FOR_EACH (rule, rules.allowed)
        if (rule->protocols == PROTOCOL_TLS)
            client_hello_prepare();
    if (network_inspects_some_tls(&rules))
        inspect_prepare();
    for (;;)
        poll(NULL, 0, -1);
}
