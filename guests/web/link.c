#include "link.h"

#include <ctype.h>
#include <uriparser/Uri.h>

#include "files/call.h"

/* Longer ones hold data, and each link would repeat a long base. */
enum { MAX_LINK = 4096 };

static UriUriA base;

static const char *skip_space(const char *text) {
    while (*text && (unsigned char)*text <= ' ')
        text++;
    return text;
}

/* Where the path begins, behind any scheme and host. */
static size_t path_offset(const char *url) {
    size_t slash = strcspn(url, "/?#");
    if (strncmp(url + slash, "//", 2) != 0 || (slash && url[slash - 1] != ':'))
        return 0;
    return slash + 2 + strcspn(url + slash + 2, "/\\?#");
}

/* Browsers take many characters that RFC 3986, and so the parser, does not. */
static char *escape(const char *url) {
    url = skip_space(url);
    size_t length = strlen(url), path = path_offset(url), query = strcspn(url, "?#"),
           fragment = strcspn(url, "#");
    while (length && (unsigned char)url[length - 1] <= ' ')
        length--;
    char *escaped = call_allocate(3 * length + 1), *to = escaped;
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = url[i] == '\\' && i < query ? '/' : (unsigned char)url[i];
        if (byte == '\t' || byte == '\n' || byte == '\r')
            continue;
        if (isalnum(byte) || strchr("-._~:/?@!$&'()*+,;=", byte) || i == fragment ||
            (i < path && byte > ' ') ||
            (byte == '%' && isxdigit(url[i + 1]) && isxdigit(url[i + 2]))) {
            *to++ = (char)byte;
        } else {
            *to++ = '%';
            *to++ = "0123456789ABCDEF"[byte >> 4];
            *to++ = "0123456789ABCDEF"[byte & 15];
        }
    }
    return escaped;
}

const char *link_for_request(const char *url) {
    url = skip_space(url);
    if (!path_offset(url) || *url == '/')
        url = arena_format(&call_arena, "https:%s%s", path_offset(url) ? "" : "//", url);
    if (strncasecmp(url, "http://", strlen("http://")) != 0 &&
        strncasecmp(url, "https://", strlen("https://")) != 0)
        reply_fail("url must begin with http:// or https://. For a file, use the read tool.");
    char *escaped = escape(url);
    escaped[strcspn(escaped, "#")] = '\0';
    return escaped;
}

const char *link_fragment(const char *url) {
    char *mark = strchr(escape(url), '#');
    if (!mark || !mark[1])
        return NULL;
    uriUnescapeInPlaceA(mark + 1);
    return mark + 1;
}

void link_set_base(const char *url) {
    UriUriA parsed;
    const char *absolute = base.scheme.first ? link_absolute(url) : escape(url);
    if (absolute && uriParseSingleUriA(&parsed, absolute, NULL) == URI_SUCCESS)
        base = parsed;
}

static const char *resolve(const UriUriA *reference) {
    UriUriA resolved;
    if (uriAddBaseUriA(&resolved, reference, &base) != URI_SUCCESS)
        return NULL;
    int length = 0;
    char *text = NULL;
    if (uriToStringCharsRequiredA(&resolved, &length) == URI_SUCCESS && length <= MAX_LINK)
        uriToStringA(text = call_allocate((size_t)length + 1), &resolved, length + 1, NULL);
    uriFreeUriMembersA(&resolved);
    return text;
}

const char *link_absolute(const char *reference) {
    if (strlen(reference) > MAX_LINK)
        return NULL;
    reference = escape(reference);
    if (strncasecmp(reference, "javascript:", strlen("javascript:")) == 0 ||
        strncasecmp(reference, "data:", strlen("data:")) == 0)
        return NULL;
    UriUriA parsed;
    /* The parser refuses a host name that is not ASCII. */
    if (uriParseSingleUriA(&parsed, reference, NULL) != URI_SUCCESS)
        return path_offset(reference) && *reference != '/' ? reference : NULL;
    const char *absolute = resolve(&parsed);
    uriFreeUriMembersA(&parsed);
    return absolute;
}
