#include "gate/inspect.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <pthread.h>

#include "base/scope.h"
#include "gate/authority.h"
#include "gate/dial.h"
#include "gate/ledger.h"
#include "policy/upstream.h"

static const unsigned char only_http_1[] = "\x08http/1.1";
static SSL_CTX *for_servers, *for_guests;

static int choose_protocol(__attribute__((unused)) SSL *session, const unsigned char **chosen,
                           unsigned char *chosen_size, const unsigned char *offered,
                           unsigned offered_size, __attribute__((unused)) void *argument) {
    return SSL_select_next_proto((unsigned char **)chosen, chosen_size, only_http_1,
                                 sizeof only_http_1 - 1, offered,
                                 offered_size) == OPENSSL_NPN_NEGOTIATED
               ? SSL_TLSEXT_ERR_OK
               : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static SSL_CTX *new_context(const SSL_METHOD *method) {
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION))
        _exit(1);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    return context;
}

static void make_contexts(void) {
    for_guests = new_context(TLS_server_method());
    SSL_CTX_set_alpn_select_cb(for_guests, choose_protocol, NULL);
    for_servers = new_context(TLS_client_method());
    SSL_CTX_set_verify(for_servers, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_alpn_protos(for_servers, only_http_1, sizeof only_http_1 - 1);
    SSL_CTX_set_default_verify_paths(for_servers);
    const char *file = upstream_trust_file(environ);
    if (file && !getenv(X509_get_default_cert_file_env()))
        SSL_CTX_load_verify_file(for_servers, file);
    ERR_clear_error();
}

void inspect_prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_contexts);
}

/* Returns why it failed, or NULL. */
static const char *shake_hands(const struct link *link) {
    for (int result; (result = SSL_do_handshake(link->tls)) != 1;) {
        int error = SSL_get_error(link->tls, result);
        if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) {
            long verdict = SSL_get_verify_result(link->tls);
            const char *reason = ERR_reason_error_string(ERR_peek_error());
            ERR_clear_error();
            if (verdict != X509_V_OK)
                return X509_verify_cert_error_string(verdict);
            return reason ? reason : "the connection ended";
        }
        /* The guest's hello came from memory, and the rest comes from its socket. */
        if (error == SSL_ERROR_WANT_READ && SSL_get_rfd(link->tls) < 0 &&
            !SSL_set_rfd(link->tls, link->socket))
            return "out of memory";
        struct pollfd events[] = {
            {link->socket, error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, 0},
            {gate.closing, POLLIN, 0}};
        if (poll(events, 2, CONNECT_TIMEOUT_MS) <= 0 || !events[0].revents)
            return "it took too long";
    }
    return NULL;
}

const char *inspect_meet_server(struct link *server, const struct host *site) {
    inspect_prepare();
    SSL *tls = server->tls = SSL_new(for_servers);
    if (!tls || !SSL_set_fd(tls, server->socket) ||
        !(*site->name ? SSL_set1_host(tls, site->name) && SSL_set_tlsext_host_name(tls, site->name)
                      : X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls),
                                                      address_format(&site->address).text)))
        return "out of memory";
    SSL_set_hostflags(tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    SSL_set_connect_state(tls);
    return shake_hands(server);
}

static const char *meet_guest(struct link *guest, const struct buffer *hello,
                              const struct host *site) {
    SSL *tls = guest->tls = SSL_new(for_guests);
    BIO *input = tls ? BIO_new_mem_buf(hello->data, (int)hello->length) : NULL;
    if (!input)
        return "out of memory";
    BIO_set_mem_eof_return(input, -1);
    SSL_set0_rbio(tls, input);
    if (!SSL_set_wfd(tls, guest->socket) || !authority_certify(tls, site))
        return "no certificate could be made";
    SSL_set_accept_state(tls);
    return shake_hands(guest);
}

bool inspect_begin(struct passage *passage, struct relay *relay, const struct host *site) {
    SCRATCH_ARENA(arena);
    relay_send_at_once(relay);
    const char *problem = inspect_meet_server(&relay->server, site);
    if (problem)
        return !ledger_fail(passage, EPROTO, "TLS with %s failed, so it was sent nothing: %s",
                            host_format(&arena, site), problem);
    problem = meet_guest(&relay->guest, &relay->opening, site);
    relay->opening.length = 0;
    return !problem ||
           !ledger_fail(passage, EPROTO,
                        "a program broke off TLS to %s (%s); Hutch inspects that host, so the "
                        "program must speak HTTP/1 and trust the certificates in $SSL_CERT_FILE",
                        host_format(&arena, site), problem);
}
