#include "gate/authority.h"

#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

enum { DAY = 24 * 3600, AUTHORITY_DAYS = 3650, SITE_DAYS = 30 };

static EVP_PKEY *authority_key, *site_key;
static X509 *authority;

static bool add_extensions(X509 *certificate, const char *const *pairs) {
    X509V3_CTX context;
    X509V3_set_ctx(&context, authority ? authority : certificate, certificate, NULL, NULL, 0);
    bool added = true;
    for (; added && *pairs; pairs += 2) {
        X509_EXTENSION *extension = X509V3_EXT_nconf(NULL, &context, pairs[0], pairs[1]);
        added = extension && X509_add_ext(certificate, extension, -1);
        X509_EXTENSION_free(extension);
    }
    return added;
}

/* `extensions` are names and values, and then NULL. */
static X509 *issue(const char *name, EVP_PKEY *key, int days, const char *const *extensions) {
    X509 *made = X509_new();
    uint64_t serial;
    if (made && key && RAND_bytes((unsigned char *)&serial, sizeof serial) == 1 &&
        X509_set_version(made, X509_VERSION_3) &&
        ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial | 1) &&
        X509_gmtime_adj(X509_getm_notBefore(made), -DAY) &&
        X509_time_adj_ex(X509_getm_notAfter(made), days, 0, NULL) &&
        X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                                   (const unsigned char *)name, -1, -1, 0) &&
        X509_set_issuer_name(made, X509_get_subject_name(authority ? authority : made)) &&
        X509_set_pubkey(made, key) && add_extensions(made, extensions) &&
        X509_sign(made, authority_key, EVP_sha256()))
        return made;
    X509_free(made);
    return NULL;
}

bool authority_create(struct buffer *pem) {
    static const char *const extensions[] = {
        "basicConstraints",
        "critical,CA:TRUE,pathlen:0",
        "keyUsage",
        "critical,keyCertSign",
        "subjectKeyIdentifier",
        "hash",
        NULL,
    };
    authority_key = EVP_EC_gen("P-256");
    site_key = EVP_EC_gen("P-256");
    authority = issue("Hutch sandbox authority", authority_key, AUTHORITY_DAYS, extensions);
    BIO *text = BIO_new(BIO_s_mem());
    char *data = NULL;
    long size = text && authority && PEM_write_bio_X509(text, authority)
                    ? BIO_get_mem_data(text, &data)
                    : 0;
    buffer_put(pem, data, (size_t)size);
    BIO_free(text);
    return size && site_key && !pem->failed;
}

bool authority_certify(SSL *session, const struct host *host) {
    SCRATCH_ARENA(arena);
    const char *name = *host->name
                           ? arena_format(&arena, "DNS:%s", host->name)
                           : arena_format(&arena, "IP:%s", address_format(&host->address).text);
    const char *const extensions[] = {
        "basicConstraints",
        "critical,CA:FALSE",
        "keyUsage",
        "critical,digitalSignature",
        "extendedKeyUsage",
        "serverAuth",
        "authorityKeyIdentifier",
        "keyid",
        "subjectAltName",
        name,
        NULL,
    };
    X509 *certificate =
        authority ? issue("Inspected by Hutch", site_key, SITE_DAYS, extensions) : NULL;
    bool certified =
        certificate && SSL_use_cert_and_key(session, certificate, site_key, NULL, true) == 1;
    X509_free(certificate);
    return certified;
}
