#include "sandbox/network.h"

#include "base/error.h"
#include "base/text.h"
#include "base/thread.h"
#include "policy/url.h"
#include "sandbox/record.h"
#include "sandbox/sandbox.h"
#include "sandbox/secrets.h"
#include "survey/survey.h"

#define GATE_IS_GONE "the network gate has ended, so the network is closed; restart the sandbox"

enum { BACKLOG = 1024, MAX_RULES = 4096 };

void network_init(struct network *network) {
    *network = (struct network){PTHREAD_MUTEX_INITIALIZER, .gateway = GATEWAY_NONE};
}

static hutch_status tell_init(const hutch_sandbox *sandbox, const text_list *patterns, int gate,
                              hutch_error *err) {
    SCOPED(buffer_free) struct buffer body = {.limit = MESSAGE_MAX_SIZE};
    buffer_put_list(&body, patterns);
    if (body.failed || !message_send(sandbox->jail.control, MESSAGE_NETWORK, body.data, body.length,
                                     &gate, gate >= 0))
        return error_set(err, HUTCH_SYSTEM, "cannot open the sandbox's network: %m");
    return HUTCH_OK;
}

static hutch_status need_gate(hutch_sandbox *sandbox, hutch_error *err) {
    struct gateway *gateway = &sandbox->network.gateway;
    if (!gateway->has_started)
        TRY(gateway_start(gateway, sandbox->program_dir, &sandbox->audit, err));
    SCOPED(drop_fd) int jail_end = take_fd(&gateway->jail_end);
    return jail_end < 0 ? HUTCH_OK
                        : tell_init(sandbox, &gateway->settings.allowed_hosts, jail_end, err);
}

static hutch_status tell_gate(hutch_sandbox *sandbox, enum gate_message type, const void *body,
                              size_t size, const int *listeners, hutch_error *err) {
    TRY(need_gate(sandbox, err));
    SCOPED(message_free) struct message answer = message_new(0);
    return gateway_ask(&sandbox->network.gateway, type, body, size, listeners, &answer)
               ? HUTCH_OK
               : error_set(err, HUTCH_SYSTEM, GATE_IS_GONE);
}

static int listen_at(const struct address *address, uint16_t port) {
    union socket_address place;
    socklen_t size = address_to_socket(address, port, false, &place);
    SCOPED(drop_fd) int fd = socket(place.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool listens = fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) &&
                   !bind(fd, &place.any, size) && !listen(fd, BACKLOG);
    return listens ? take_fd(&fd) : -1;
}

/* A browser may take localhost for either address, so neither may belong to another server. */
static hutch_status publish(hutch_sandbox *sandbox, const char *text, hutch_error *err) {
    struct network *network = &sandbox->network;
    struct published_port port;
    published_port_parse(text, &port);
    FOR_EACH (earlier, network->published)
        if (earlier->outside == port.outside && earlier->inside == port.inside)
            return HUTCH_OK;
    /* On the host's own loopback, a guest's server needs no help, and needs the port itself. */
    if (view_shares_root(&sandbox->view) && port.outside == port.inside) {
        LIST_ADD(&network->arena, &network->published, port);
        return HUTCH_OK;
    }
    SCOPED(drop_fd) int v4 = listen_at(&loopback_v4, port.outside);
    SCOPED(drop_fd) int v6 = v4 < 0 ? -1 : listen_at(&loopback_v6, port.outside);
    if (v4 < 0 || (v6 < 0 && errno != EAFNOSUPPORT && errno != EADDRNOTAVAIL))
        return error_set(err, HUTCH_SYSTEM,
                         "cannot publish on port %u of the host: %m; choose another with "
                         "--publish HOST_PORT:%u",
                         port.outside, port.inside);
    uint64_t inside = port.inside;
    TRY(tell_gate(sandbox, GATE_PUBLISH, &inside, sizeof inside, (int[]){v4, v6, -1}, err));
    LIST_ADD(&network->arena, &network->published, port);
    return HUTCH_OK;
}

/* The gate hears of it first, since init sends it all that is allowed. */
static hutch_status allow_host(hutch_sandbox *sandbox, const char *pattern, hutch_error *err) {
    struct network *network = &sandbox->network;
    text_list *allowed = &network->gateway.settings.allowed_hosts;
    if (list_has(allowed, pattern))
        return HUTCH_OK;
    if (allowed->count == MAX_RULES)
        return error_set(err, HUTCH_LIMIT,
                         "a sandbox may allow at most %d patterns; use wider ones", MAX_RULES);
    TRY(tell_gate(sandbox, GATE_ALLOW, pattern, strlen(pattern) + 1, NULL, err));
    LIST_ADD(&network->arena, allowed, arena_text(&network->arena, pattern));
    return tell_init(sandbox, &(text_list){&pattern, 1, 1}, -1, err);
}

static void free_settings(hutch_policy *policy) {
    arena_free(&policy->arena);
}

hutch_status hutch_sandbox_allow(hutch_sandbox *sandbox, const char *key, const char *value,
                                 hutch_error *err) {
    SCOPED(free_settings) hutch_policy more = {0};
    TRY(hutch_policy_set(&more, key, value, err));
    const text_list *hosts = &more.network.allowed_hosts;
    if (!hosts->count && !more.publish.count)
        return error_set(err, HUTCH_UNSUPPORTED,
                         "%s needs a new sandbox; an open one takes only allowed_outbound_hosts "
                         "and publish",
                         key);
    TRY(enforcer_check(sandbox->jail.enforcer, &more, err));
    const char *checked = hosts->count ? *hosts->at : *more.publish.at;
    if (!AUDIT(&sandbox->audit, 0, "widened", {hosts->count ? "allow_host" : "publish", checked}))
        return record_failure(sandbox, err);
    LOCKED(&sandbox->network.lock);
    return hosts->count ? allow_host(sandbox, checked, err) : publish(sandbox, checked, err);
}

static text_list copy_of(struct arena *arena, const text_list *texts) {
    text_list copy = {0};
    FOR_EACH (text, *texts)
        LIST_ADD(arena, &copy, arena_text(arena, *text));
    return copy;
}

static hutch_status trust_authority(hutch_sandbox *sandbox, hutch_error *err) {
    SCOPED(message_free) struct message pem = message_new(MAX_REMARKS_SIZE);
    if (!gateway_ask(&sandbox->network.gateway, GATE_AUTHORITY, NULL, 0, NULL, &pem))
        return error_set(err, HUTCH_SYSTEM,
                         "hutch-gate did not start, or could not make a certificate; see that "
                         "OpenSSL 3 is installed");
    survey_trust(&sandbox->view, arena_slice(&sandbox->view.arena, pem.body.data, pem.body.length));
    return HUTCH_OK;
}

hutch_status network_prepare(hutch_sandbox *sandbox, const hutch_policy *policy, hutch_error *err) {
    struct arena *arena = &sandbox->view.arena;
    struct gateway *gateway = &sandbox->network.gateway;
    gateway->env = gateway_variables(arena);
    gateway->settings = (struct network_settings){
        network_allowed_patterns(arena, &policy->network),
        copy_of(arena, &policy->network.blocked_networks),
        copy_of(arena, &policy->network.blocked_urls),
        copy_of(arena, &policy->network.secrets),
    };
    TRY(secrets_read(arena, policy, &gateway->secret_values, &sandbox->env, err));
    if (!sandbox->view.may_reach_network)
        return HUTCH_OK;
    SCRATCH_ARENA(scratch);
    struct network_rules rules = network_rules_parse(&scratch, &gateway->settings);
    if (scratch.failed)
        return error_no_memory(err);
    bool inspects = network_inspects_some_tls(&rules);
    if (inspects || rules.allowed.count)
        TRY(gateway_start(gateway, sandbox->program_dir, &sandbox->audit, err));
    return inspects ? trust_authority(sandbox, err) : HUTCH_OK;
}

hutch_status network_open(hutch_sandbox *sandbox, const hutch_policy *policy, hutch_error *err) {
    if (sandbox->network.gateway.has_started)
        TRY(need_gate(sandbox, err));
    FOR_EACH (port, policy->publish)
        TRY(publish(sandbox, *port, err));
    return HUTCH_OK;
}

void network_leave(hutch_sandbox *sandbox) {
    gateway_stop(&sandbox->network.gateway, sandbox->jail.owner == getpid());
}

void network_close(hutch_sandbox *sandbox) {
    network_leave(sandbox);
    arena_free(&sandbox->network.arena);
}

bool sandbox_has_network(hutch_sandbox *sandbox) {
    LOCKED(&sandbox->network.lock);
    return sandbox->network.gateway.settings.allowed_hosts.count;
}

static void take_remarks(struct reader from, struct result *result) {
    while (from.left && !from.failed) {
        if (reader_number(&from) == REMARK_NOTICE) {
            result_notice(result, reader_text(&from));
            continue;
        }
        hutch_denial denial = {.operation = text_printable(&result->arena, reader_text(&from))};
        denial.target = reader_text(&from);
        denial.reason = reader_text(&from);
        denial.remedy = reader_text(&from);
        result_deny(result, denial);
    }
}

static void explain_refusal(struct network *network, const char *text, struct result *result) {
    SCRATCH_ARENA(arena);
    struct url url;
    if (url_parse(&arena, text, &url))
        return;
    struct network_query query = {.target = url.target, .path = url.path};
    LOCKED(&network->lock);
    struct network_rules rules = network_rules_parse(&arena, &network->gateway.settings);
    struct network_verdict verdict = network_judge(&rules, &arena, &query);
    if (!verdict.protocols)
        result_deny(result, network_denial(&arena, &query, verdict));
}

void network_explain(hutch_sandbox *sandbox, uint64_t call, struct result *result) {
    struct network *network = &sandbox->network;
    uint64_t asked[] = {call, result->exchange.report.gate_requests};
    SCOPED(message_free) struct message remarks = message_new(MAX_REMARKS_SIZE);
    bool is_silent = asked[1] && !gateway_ask(&network->gateway, GATE_SETTLE, asked, sizeof asked,
                                              NULL, &remarks);
    take_remarks(message_reader(&remarks), result);
    result->audited_denials = result->denials.count;
    for (struct reader notes = result->exchange.notes; notes.left && !notes.failed;) {
        uint64_t kind = reader_number(&notes);
        const char *text = reader_text(&notes);
        if (kind == NOTE_CONNECT_REFUSED)
            explain_refusal(network, text, result);
    }
    if (is_silent || gateway_has_died(&network->gateway))
        result_notice(result, GATE_IS_GONE);
}
