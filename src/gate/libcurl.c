#include "gate/libcurl.h"

#include <dlfcn.h>
#include <stdio.h>

#include "base/thread.h"
#include "gate/dial.h"
#include "gate/ledger.h"
#include "policy/upstream.h"

struct libcurl curl;
static bool is_loaded;
static char complaint[256];

static void load(void) {
    void *library = dlopen("libcurl.so.4", RTLD_LAZY);
    bool found = library;
#define FIND(name) found = found && (curl.name = dlsym(library, "curl_" #name));
    LIBCURL_FUNCTIONS(FIND)
    is_loaded = found && curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
    snprintf(complaint, sizeof complaint, "%s", found ? "it did not start" : dlerror());
}

int libcurl_load(struct passage *passage) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return is_loaded
               ? 0
               : ledger_fail(passage, ENOSYS,
                             "cannot load libcurl.so.4, which SOCKS and Wasm's HTTP need (%s); "
                             "install libcurl 7.75 or later",
                             complaint);
}

static bool set_trust(CURL *handle, CURLoption folder_option, CURLoption file_option) {
    const char *file = upstream_trust_file(environ), *folder = getenv(UPSTREAM_TRUST_DIR);
    /* A folder is searched by hash, while a bundle is parsed whole. */
    bool has_folder = folder || curl.version_info(CURLVERSION_NOW)->capath;
    return (!folder || !curl.easy_setopt(handle, folder_option, folder)) &&
           (!(file || has_folder) || !curl.easy_setopt(handle, file_option, file));
}

static const char *address_in_url(struct arena *arena, const struct address *address) {
    return host_format(arena, &(struct host){.address = *address});
}

bool libcurl_follow_route(CURL *handle, const struct route *route, struct curl_slist **pins) {
    SCRATCH_ARENA(arena);
    const struct target *target = &route->target;
    if (*target->host.name && route->addresses.count) {
        const char *pin =
            route->proxy
                ? arena_format(&arena, "::%s:", address_in_url(&arena, route->addresses.at))
                : arena_format(&arena, "+%s:%u", target->host.name, target->port);
        for (size_t i = 0; !route->proxy && i < route->addresses.count; i++)
            pin = arena_format(&arena, "%s%c%s", pin, i ? ',' : ':',
                               address_in_url(&arena, &route->addresses.at[i]));
        *pins = arena.failed ? NULL : curl.slist_append(NULL, pin);
        if (!*pins ||
            curl.easy_setopt(handle, route->proxy ? CURLOPT_CONNECT_TO : CURLOPT_RESOLVE, *pins))
            return false;
    }
    return !curl.easy_setopt(handle, CURLOPT_PROXY, route->proxy ? route->proxy : "") &&
           !curl.easy_setopt(handle, CURLOPT_NOPROXY, "") &&
           !curl.easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L) &&
           !curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS) &&
           !curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L) &&
           set_trust(handle, CURLOPT_CAPATH, CURLOPT_CAINFO) &&
           set_trust(handle, CURLOPT_PROXY_CAPATH, CURLOPT_PROXY_CAINFO);
}

int libcurl_errno(CURL *handle, CURLcode code) {
    long cause = 0;
    switch (code) {
    case CURLE_COULDNT_CONNECT:
        curl.easy_getinfo(handle, CURLINFO_OS_ERRNO, &cause);
        return cause && cause != EACCES ? (int)cause : ECONNREFUSED;
    case CURLE_COULDNT_RESOLVE_PROXY:
        return EHOSTUNREACH;
    case CURLE_OPERATION_TIMEDOUT:
        return ETIMEDOUT;
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
        return ECONNRESET;
    default:
        return EPROTO;
    }
}
