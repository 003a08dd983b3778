/* URLs as people and pages write them. */
#pragma once

/* The URL to ask for: https unless it names a scheme, escaped, and without its fragment. */
const char *link_for_request(const char *url);
/* The fragment with its escapes undone, or NULL. */
const char *link_fragment(const char *url);

/* Sets what links are relative to. `url` may be relative to the previous base. */
void link_set_base(const char *url);
/* NULL if the link leads nowhere that could be fetched. */
const char *link_absolute(const char *reference);
