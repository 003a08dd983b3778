/* Checks each request on a native program's connection of HTTP/1, plain or inspected. The server
 * gets the request as it was parsed here, written out anew, so the two cannot read it differently.
 */
#pragma once

#include "base/buffer.h"
#include "gate/dial.h"
#include "gate/link.h"
#include "gate/vault.h"

enum { MAX_HTTP_HEAD = 128 << 10 };

/* Of a response. */
bool http_has_body(const char *method, unsigned status);
/* Whether a header's value names a coding other than `plain`. */
bool http_names_other(const char *coding, const char *plain);
bool plain_http_could_begin(const char *data, size_t size);
/* Returns NULL when out of memory. Borrows its arguments. */
struct plain_http *plain_http_new(struct passage *passage, const struct server *server,
                                  struct recipient recipient);
void plain_http_free(struct plain_http *http);

/* These two return false if the connection must end. No bytes mean that the sender has ended. */
bool plain_http_check_requests(struct plain_http *http, const char *data, size_t size,
                               struct buffer *for_server);
bool plain_http_check_responses(struct plain_http *http, const char *data, size_t size,
                                struct buffer *for_guest);
/* How many of the next bytes may pass unseen, after which plain_http_skip is told of them. */
uint64_t plain_http_unchecked_size(const struct plain_http *http, bool of_requests);
void plain_http_skip(struct plain_http *http, bool of_requests, size_t size);

bool plain_http_has_refused(const struct plain_http *http);
/* Answers the refused request. */
void plain_http_explain(const struct plain_http *http, const struct link *guest);
