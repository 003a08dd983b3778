#include "gate/client_hello.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>

#include "base/buffer.h"

struct finding {
    enum hello kind;
    struct host *name;
};

static SSL_CTX *context;

/* The extension is a list, which must hold just one name. */
static enum hello read_extension(struct reader from, struct host *name) {
    struct __attribute__((packed)) {
        uint16_t list_size;
        uint8_t type;
        uint16_t name_size;
    } head;
    reader_take(&from, &head, sizeof head);
    bool is_whole = !from.failed && head.type == TLSEXT_NAMETYPE_host_name &&
                    ntohs(head.name_size) == from.left && ntohs(head.list_size) == from.left + 3;
    return is_whole && !host_parse(from.at, from.left, name) ? HELLO_NAMED : HELLO_MALFORMED;
}

// NOLINTNEXTLINE(readability-non-const-parameter): OpenSSL gives the type.
static int on_hello(SSL *session, __attribute__((unused)) int *alert,
                    __attribute__((unused)) void *argument) {
    struct finding *finding = SSL_get_app_data(session);
    const unsigned char *extension;
    size_t size;
    finding->kind =
        SSL_client_hello_get0_ext(session, TLSEXT_TYPE_server_name, &extension, &size)
            ? read_extension((struct reader){(const char *)extension, size}, finding->name)
            : HELLO_NAMELESS;
    return SSL_CLIENT_HELLO_RETRY; /* Which stops the handshake here. */
}

static void make_context(void) {
    context = SSL_CTX_new(TLS_server_method());
    if (context)
        SSL_CTX_set_client_hello_cb(context, on_hello, NULL);
}

void client_hello_prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_context);
}

enum hello client_hello_read(const void *data, size_t size, struct host *name) {
    client_hello_prepare();
    struct finding finding = {HELLO_MALFORMED, name};
    SSL *session = context ? SSL_new(context) : NULL;
    if (!session)
        return HELLO_MALFORMED;
    BIO *input = BIO_new_mem_buf(data, (int)size), *output = BIO_new(BIO_s_null());
    SSL_set_bio(session, input, output);
    SSL_set_app_data(session, &finding);
    if (input && output) {
        BIO_set_mem_eof_return(input, -1);
        if (SSL_get_error(session, SSL_accept(session)) == SSL_ERROR_WANT_READ)
            finding.kind = HELLO_INCOMPLETE;
    }
    SSL_free(session);
    ERR_clear_error();
    return finding.kind;
}
