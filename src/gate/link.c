#include "gate/link.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

static ssize_t as_system_call(const struct link *link, int result) {
    int error = result > 0 ? SSL_ERROR_NONE : SSL_get_error(link->tls, result);
    bool is_cut = error == SSL_ERROR_SSL &&
                  ERR_GET_REASON(ERR_peek_error()) == SSL_R_UNEXPECTED_EOF_WHILE_READING;
    if (result > 0)
        return result;
    ERR_clear_error();
    errno = error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? EAGAIN : ECONNRESET;
    return error == SSL_ERROR_ZERO_RETURN || is_cut ? 0 : -1;
}

/* SSL_get_error would take an error that libcurl has left with this thread for the link's. */
static SSL *tls_of(const struct link *link) {
    ERR_clear_error();
    return link->tls;
}

ssize_t link_receive(const struct link *link, void *into, size_t size) {
    return link->tls ? as_system_call(link, SSL_read(tls_of(link), into, (int)size))
                     : recv(link->socket, into, size, 0);
}

ssize_t link_send(const struct link *link, const void *data, size_t size) {
    if (!link->tls)
        return send(link->socket, data, size, MSG_NOSIGNAL);
    size_t sent = 0;
    ssize_t last = 1;
    while (sent < size &&
           (last = as_system_call(
                link, SSL_write(tls_of(link), (const char *)data + sent, (int)(size - sent)))) > 0)
        sent += (size_t)last;
    return sent || last > 0 ? (ssize_t)sent : -1;
}

void link_end_like(const struct link *link, const struct link *source) {
    if (link->tls && (!source->tls || SSL_get_shutdown(source->tls) & SSL_RECEIVED_SHUTDOWN)) {
        SSL_shutdown(link->tls);
        ERR_clear_error();
    }
    shutdown(link->socket, SHUT_WR);
}

void link_reset_on_close(const struct link *link, bool resets) {
    setsockopt(link->socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = resets},
               sizeof(struct linger));
}

void link_say_farewell(const struct link *link, const void *data, size_t size) {
    link_send(link, data, size);
    link_reset_on_close(link, false);
    link_end_like(link, &(struct link){-1});
}
