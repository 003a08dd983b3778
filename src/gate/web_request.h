/* A Wasm worker's HTTP request: reading it, checking it, and turning it to follow a redirect. */
#pragma once

#include "base/buffer.h"
#include "gate/gate.h"
#include "policy/url.h"

struct web_header {
    const char *name, *value;
};

struct web_request {
    uint32_t flags;
    uint64_t deadline;
    const char *method;
    struct url url;
    LIST(struct web_header) headers;
    const char *body; /* NULL if it has none. */
    size_t body_size;
    size_t reserved; /* Of the memory that all bodies share. */
};

/* These two return an errno, and set the passage's problem. */
int web_request_read(struct passage *passage, struct arena *arena, int worker,
                     struct web_request *out);
int web_request_redirect(struct passage *passage, struct arena *arena, struct web_request *request,
                         unsigned status, const char *location);
/* With its query, but without the user. */
const char *web_request_url(struct arena *arena, const struct web_request *request);
void web_request_release(struct web_request *request);
