/* libcurl, loaded on first use: that takes longer than all the rest of a sandbox's start. */
#pragma once

#include <curl/curl.h>

#include "gate/route.h"

// clang-format off
#define LIBCURL_FUNCTIONS(X)                                                                       \
    X(global_init) X(version_info) X(free) X(slist_append) X(slist_free_all)                       \
    X(easy_init) X(easy_setopt) X(easy_getinfo) X(easy_perform) X(easy_reset) X(easy_cleanup)      \
    X(easy_strerror) X(url) X(url_set) X(url_get) X(url_cleanup)                                   \
    X(multi_init) X(multi_add_handle) X(multi_remove_handle) X(multi_perform) X(multi_poll)        \
    X(multi_info_read) X(multi_cleanup)
// clang-format on

#define LIBCURL_MEMBER(name) typeof(curl_##name) *(name);
extern struct libcurl {
    LIBCURL_FUNCTIONS(LIBCURL_MEMBER)
} curl;

/* Returns an errno, and tells the ledger why. */
int libcurl_load(struct passage *passage);
/* Has a new or reset handle go along `route` and nowhere else. `*pins` is to be freed after the
 * transfer. */
bool libcurl_follow_route(CURL *handle, const struct route *route, struct curl_slist **pins);
/* The errno that is nearest to `code`. */
int libcurl_errno(CURL *handle, CURLcode code);

static inline void libcurl_drop_list(struct curl_slist **list) {
    if (*list)
        curl.slist_free_all(*list);
}
