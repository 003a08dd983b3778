#include "gate/connection.h"

#include <poll.h>

#include "base/message.h"
#include "base/scope.h"
#include "base/text.h"
#include "gate/client_hello.h"
#include "gate/datagrams.h"
#include "gate/inspect.h"
#include "gate/ledger.h"
#include "gate/plain_http.h"
#include "gate/relay.h"
#include "gate/rules.h"

enum { MAX_OPENING = 64 << 10, OPENING_READ = 4 << 10, TLS_HANDSHAKE = 0x16 };

struct connection {
    struct passage *passage;
    struct route route;
    struct server server;
    struct relay relay;
    struct host site; /* That the server is asked for by TLS, or else the one that was dialled. */
};

enum speaker { NOBODY, GUEST, SERVER, GUEST_WHO_IS_DONE };

void connection_answer(const struct gate_request *request, int error) {
    struct gate_outcome outcome = {request->ticket, (uint64_t)error};
    if (request->ticket || error)
        message_send(gate.jail, GATE_OUTCOME, &outcome, sizeof outcome, NULL, 0);
}

/* Adds what the guest sends next to the opening. */
static enum speaker hear_more(struct relay *relay) {
    struct buffer *opening = &relay->opening;
    struct pollfd events[] = {{relay->guest.socket, POLLIN, 0},
                              {relay->server.socket, POLLIN, 0},
                              {gate.closing, POLLIN, 0}};
    if (!buffer_reserve(opening, OPENING_READ) || poll(events, COUNT(events), IDLE_MS) <= 0)
        return NOBODY;
    if (!events[0].revents)
        return events[1].revents ? SERVER : NOBODY;
    ssize_t got = recv(relay->guest.socket, opening->data + opening->length, OPENING_READ, 0);
    opening->length += got > 0 ? (size_t)got : 0;
    if (got < 0)
        return NOBODY;
    return got ? GUEST : GUEST_WHO_IS_DONE;
}

static bool allows(const struct connection *connection, enum protocol protocol) {
    return connection->route.target.protocols & protocol;
}

/* For a protocol that the rules do not allow here. Returns false. */
static bool refuse(struct connection *connection, enum protocol spoken, const char *reason) {
    SCRATCH_ARENA(arena);
    const struct route *route = &connection->route;
    struct network_query query = {
        {spoken, route->target.host, route->target.port}, route->addresses.at, &route->own};
    struct network_verdict verdict = rules_judge(&arena, &query);
    if (verdict.protocols || *verdict.remedy)
        verdict.reason = reason;
    hutch_denial denial = network_denial(&arena, &query, verdict);
    ledger_deny(connection->passage, denial.operation, denial.target, denial.reason, denial.remedy);
    return false;
}

static bool takes_anything(const struct connection *connection) {
    return allows(connection, PROTOCOL_OTHER) && !connection->server.proxy_headers &&
           !rules_inspect(&connection->route.target);
}

static bool admit_other(struct connection *connection) {
    return takes_anything(connection) ||
           refuse(connection, PROTOCOL_OTHER,
                  "it speaks neither HTTP nor TLS, as the rules demand here");
}

static bool check_requests(struct connection *connection, enum protocol protocol) {
    struct recipient recipient = {protocol, &connection->route, &connection->site};
    connection->relay.http = plain_http_new(connection->passage, &connection->server, recipient);
    return connection->relay.http;
}

static bool admit_tls(struct connection *connection) {
    struct relay *relay = &connection->relay;
    const struct host *dialled = &connection->route.target.host;
    if (!allows(connection, PROTOCOL_TLS) || connection->server.proxy_headers)
        return refuse(connection, PROTOCOL_TLS, "it speaks TLS, where only plain HTTP is allowed");
    struct host name;
    enum hello hello;
    while ((hello = client_hello_read(relay->opening.data, relay->opening.length, &name)) ==
           HELLO_INCOMPLETE)
        if (hear_more(relay) != GUEST)
            return false;
    if (hello == HELLO_MALFORMED)
        return admit_other(connection);
    if (hello == HELLO_NAMED) {
        connection->site = name;
        if (!route_admits(connection->passage, &connection->route, PROTOCOL_TLS, &name, NULL))
            return false;
    } else if (*dialled->name && !allows(connection, PROTOCOL_OTHER)) {
        return refuse(
            connection, PROTOCOL_OTHER,
            "its TLS handshake names no server, so it could reach any site at that address");
    }
    uint16_t port = connection->route.target.port;
    if (!rules_inspect(&(struct target){PROTOCOL_TLS, *dialled, port}) &&
        !rules_inspect(&(struct target){PROTOCOL_TLS, connection->site, port}))
        return true;
    return inspect_begin(connection->passage, relay, &connection->site) &&
           check_requests(connection, PROTOCOL_TLS);
}

/* Web servers say 408, or nothing, when they tire of an idle connection. */
static bool has_given_up(int server) {
    char start[sizeof "HTTP/"] = "";
    return recv(server, start, sizeof start - 1, MSG_PEEK) <= 0 || text_equal(start, "HTTP/");
}

/* Looks at the first bytes before the server gets any. Returns whether the connection may go on. */
static bool admit(struct connection *connection) {
    static const char access_denied[] = {0x15, 3, 3, 0, 2, 2, 49}; /* A fatal TLS alert. */
    struct relay *relay = &connection->relay;
    enum speaker speaker = hear_more(relay);
    if (speaker != NOBODY && speaker != GUEST && takes_anything(connection))
        return true;
    if (speaker != GUEST && (speaker != SERVER || has_given_up(relay->server.socket))) {
        link_say_farewell(&relay->guest, "", 0);
        return false;
    }
    if (speaker == SERVER)
        return admit_other(connection);
    if (*relay->opening.data == TLS_HANDSHAKE) {
        bool admitted = admit_tls(connection);
        if (!admitted)
            link_say_farewell(&(struct link){relay->guest.socket}, access_denied,
                              sizeof access_denied);
        return admitted;
    }
    /* A Host header could name a site that has a blocked URL, but gets no other host's secret. */
    if ((takes_anything(connection) && !rules_block_urls()) ||
        !plain_http_could_begin(relay->opening.data, relay->opening.length))
        return admit_other(connection);
    if (!allows(connection, PROTOCOL_HTTP))
        return refuse(connection, PROTOCOL_HTTP, "it speaks plain HTTP, where only TLS is allowed");
    return check_requests(connection, PROTOCOL_HTTP);
}

static void carry(struct connection *connection, struct arena *arena) {
    struct relay *relay = &connection->relay;
    const struct route *route = &connection->route;
    if ((takes_anything(connection) && !rules_inspect_any()) || admit(connection)) {
        if (!relay->http)
            ledger_mark_judged(connection->passage);
        relay_run(relay);
    }
    relay_free(relay);
    audit_connection(&gate.audit, connection->passage->call, target_format(arena, &route->target),
                     route->addresses.count ? address_format(route->addresses.at).text : NULL,
                     relay->sent, relay->received);
}

void connection_serve(struct passage *passage, const struct gate_request *request, int guest) {
    SCRATCH_ARENA(arena);
    struct connection connection = {passage, .server.socket = -1};
    if (guest < 0) {
        struct network_query query = {.target = request->target};
        struct network_verdict verdict = rules_judge(&arena, &query);
        hutch_denial denial = network_denial(&arena, &query, verdict);
        if (!verdict.protocols)
            ledger_deny(passage, denial.operation, denial.target, denial.reason, denial.remedy);
        return;
    }
    uint64_t start = clock_now();
    int error = route_find(passage, &arena, &request->target, NULL, &connection.route);
    bool is_udp = request->target.protocols == PROTOCOL_UDP;
    if (!error && !is_udp)
        error = dial(passage, &arena, &connection.route, guest, &connection.server);
    SCOPED(drop_fd) int server = connection.server.socket;
    /* Unless init still waits, the guest was told that it is connected, and sees only a reset. */
    bool is_awaited = request->ticket && clock_now() - start < GATE_OUTCOME_WAIT / 2;
    if (error && error != ECONNABORTED && !is_awaited && !*passage->problem)
        ledger_fail(passage, error, "cannot connect to %s: %s",
                    target_format(&arena, &request->target), strerror(error));
    connection_answer(request, error);
    if (error)
        return;
    if (is_udp) {
        ledger_mark_judged(passage);
        datagrams_relay(passage, &connection.route, guest);
        return;
    }
    connection.relay = (struct relay){{guest}, {server}, {.limit = MAX_OPENING}};
    connection.site = request->target.host;
    carry(&connection, &arena);
}
