#include "policy/url.h"

#include <ctype.h>
#include <stdio.h>
#include <uriparser/Uri.h>

static size_t length_of(UriTextRangeA range) {
    return (size_t)(range.afterLast - range.first);
}

char *url_unescape(struct arena *arena, const char *text, size_t length) {
    char *copy = (char *)arena_slice(arena, text, length);
    if (!*copy)
        return copy;
    const char *end = uriUnescapeInPlaceExA(copy, URI_FALSE, URI_BR_DONT_TOUCH);
    for (char *at = copy; (at += strlen(at)) < end;)
        *at = '/';
    return copy;
}

/* People and browsers leave unescaped much that the RFC refuses, but only after the host. */
static const char *with_escapes(struct arena *arena, const char *text, size_t from, size_t length) {
    char *copy = arena_take(arena, length * 3 + 1), *end = copy;
    if (!copy)
        return "";
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        bool is_stray = byte == '%' && !(isxdigit((unsigned char)text[i + 1]) &&
                                         isxdigit((unsigned char)text[i + 2]));
        if (i >= from && (is_stray || byte > '~' || strchr(" \"<>[\\]^`{|}", byte)))
            end += sprintf(end, "%%%02X", byte);
        else
            *end++ = (char)byte;
    }
    *end = '\0';
    return copy;
}

static const char *path_of(struct arena *arena, const UriUriA *uri) {
    size_t size = sizeof "/";
    for (const UriPathSegmentA *segment = uri->pathHead; segment; segment = segment->next)
        size += 1 + length_of(segment->text);
    char *path = arena_take(arena, size), *end = path;
    if (!path || !uri->pathHead)
        return "/";
    for (const UriPathSegmentA *segment = uri->pathHead; segment; segment = segment->next)
        end += sprintf(end, "/%.*s", (int)length_of(segment->text), segment->text.first);
    return path;
}

static const char *take_parts(struct arena *arena, const UriUriA *uri, struct url *out) {
    struct target *target = &out->target;
    target->protocols = scheme_protocols(uri->scheme.first, length_of(uri->scheme), &target->port);
    const char *host = url_unescape(arena, uri->hostText.first, length_of(uri->hostText));
    const char *problem = host_parse(host, strlen(host), &target->host);
    if (problem)
        return problem;
    if (length_of(uri->portText) &&
        !port_parse(uri->portText.first, length_of(uri->portText), &target->port))
        return "a port is a number from 1 to 65535";
    out->path = path_of(arena, uri);
    out->query = uri->query.first
                     ? arena_format(arena, "?%.*s", (int)length_of(uri->query), uri->query.first)
                     : "";
    if (uri->userInfo.first)
        out->user = arena_slice(arena, uri->userInfo.first, length_of(uri->userInfo));
    return target->port ? NULL : "this scheme has no usual port; add one";
}

const char *url_parse(struct arena *arena, const char *text, struct url *out) {
    *out = (struct url){0};
    if (strlen(text) > MAX_URL_LENGTH)
        return "a URL may be at most 64 KiB";
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            return "it holds a control character";
    const char *authority = strstr(text, "://");
    if (!authority)
        return "write SCHEME://HOST/PATH";
    size_t host_end = (size_t)(authority + 3 - text) + strcspn(authority + 3, "/?#");
    UriUriA uri;
    int failure =
        uriParseSingleUriA(&uri, with_escapes(arena, text, host_end, strcspn(text, "#")), NULL);
    arena->failed |= failure == URI_ERROR_MALLOC;
    if (failure)
        return arena->failed ? "out of memory"
                             : "its scheme, user, host or port is malformed; write names in ASCII "
                               "or punycode";
    const char *problem = "write SCHEME://HOST/PATH";
    failure = uriNormalizeSyntaxExA(&uri, URI_NORMALIZE_PATH);
    arena->failed |= failure == URI_ERROR_MALLOC;
    if (!failure && uri.scheme.first && length_of(uri.hostText))
        problem = take_parts(arena, &uri, out);
    uriFreeUriMembersA(&uri);
    return arena->failed ? "out of memory" : problem;
}

const char *url_parse_authority(struct arena *arena, const char *text, struct host *out) {
    struct url url;
    if (strpbrk(text, "/?#@%"))
        return "write HOST[:PORT]";
    const char *problem = url_parse(arena, arena_format(arena, "http://%s", text), &url);
    *out = url.target.host;
    return problem;
}

const char *url_format(struct arena *arena, const struct url *url) {
    return arena_format(arena, "%s%s", target_pattern(arena, &url->target), url->path);
}
