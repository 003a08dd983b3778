#include "http/headers.h"

#include <sodium/utils.h>
#include <strings.h>

#include "base/text.h"
#include "http/loopback.h"
#include "http/secrets.h"

const char *headers_get(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* What follows `prefix`, in any case; NULL if `value` is NULL or begins otherwise. */
static const char *after(const char *value, const char *prefix) {
    size_t length = strlen(prefix);
    return value && strncasecmp(value, prefix, length) == 0 ? value + length : NULL;
}

static bool is_own_origin(const char *origin, const char *host) {
    const char *authority = after(origin, "http://");
    return authority && strcasecmp(authority, host) == 0;
}

static bool bears(const char *authorization, const char *token) {
    const char *given = after(authorization, "Bearer ");
    return given && secret_matches(token, given + strspn(given, " "));
}

static bool is_json(const char *content_type) {
    const char *rest = after(content_type, "application/json");
    return rest && (!*rest || *rest == ';' || *rest == ' ');
}

struct refusal headers_check(struct MHD_Connection *connection, const char *path,
                             const char *method, const char *token) {
    const char *host = headers_get(connection, MHD_HTTP_HEADER_HOST);
    const char *origin = headers_get(connection, MHD_HTTP_HEADER_ORIGIN);
    /* A web page can point its own name at the loopback, but cannot change these two headers. */
    if (!host || !loopback_is_named(host))
        return (struct refusal){MHD_HTTP_FORBIDDEN, "Host must be localhost or a loopback address"};
    if (origin && !is_own_origin(origin, host))
        return (struct refusal){MHD_HTTP_FORBIDDEN, "Origin must be this server's own, or absent"};
    if (!text_equal(path, ENDPOINT_PATH))
        return (struct refusal){MHD_HTTP_NOT_FOUND, "the endpoint is " ENDPOINT_PATH};
    if (token && !bears(headers_get(connection, MHD_HTTP_HEADER_AUTHORIZATION), token))
        return (struct refusal){MHD_HTTP_UNAUTHORIZED,
                                "send 'Authorization: Bearer TOKEN', with the server's token",
                                MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer realm=\"hutch\""};
    if (text_equal(method, MHD_HTTP_METHOD_DELETE) && headers_get(connection, SESSION_HEADER))
        return (struct refusal){0};
    if (!text_equal(method, MHD_HTTP_METHOD_POST))
        return (struct refusal){MHD_HTTP_METHOD_NOT_ALLOWED, "POST a message, or DELETE a session",
                                MHD_HTTP_HEADER_ALLOW, "POST, DELETE"};
    /* A page can send other types without asking its browser first. */
    if (!is_json(headers_get(connection, MHD_HTTP_HEADER_CONTENT_TYPE)))
        return (struct refusal){MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
                                "Content-Type must be application/json"};
    return (struct refusal){0};
}

/* HTTP does not count the blanks after a value, but the library keeps them. */
static const char *label(struct MHD_Connection *connection, struct arena *arena, const char *name) {
    const char *value = headers_get(connection, name);
    size_t length = value ? strlen(value) : 0;
    while (length && strchr(" \t", value[length - 1]))
        length--;
    return value ? arena_slice(arena, value, length) : NULL;
}

/* Undoes =?base64?...?= if `value` has that form. A bad encoding counts as a missing header. */
static const char *decoded(struct arena *arena, const char *value) {
    static const char opening[] = "=?base64?", closing[] = "?=";
    if (!value || !text_starts(value, opening))
        return value;
    const char *digits = value + strlen(opening), *end = NULL;
    size_t length = strlen(digits), size = 0;
    char *text = arena_take(arena, length + 1);
    if (!text ||
        sodium_base642bin((unsigned char *)text, length, digits, length, NULL, &size, &end,
                          sodium_base64_VARIANT_ORIGINAL) != 0 ||
        !text_equal(end, closing) || memchr(text, '\0', size))
        return NULL;
    text[size] = '\0';
    return text;
}

struct labels headers_labels(struct MHD_Connection *connection, struct arena *arena) {
    return (struct labels){.revision = label(connection, arena, "MCP-Protocol-Version"),
                           .method = label(connection, arena, "Mcp-Method"),
                           .name = decoded(arena, label(connection, arena, "Mcp-Name"))};
}

bool headers_accept_events(struct MHD_Connection *connection) {
    const char *accepted = headers_get(connection, MHD_HTTP_HEADER_ACCEPT);
    return !accepted || strcasestr(accepted, EVENT_STREAM_TYPE) || strstr(accepted, "*/*");
}
