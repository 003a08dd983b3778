/* Short hashes, which tell whether a saved result is still that of its job. */
#pragma once

#include "base/buffer.h"
#include "hutch.h"

struct digest {
    char text[17];
};

/* The terms on which all of a batch's jobs run. `language` may be NULL. */
struct digest digest_of_terms(const hutch_policy *policy, const char *language);
struct digest digest_of_job(const struct digest *terms, struct reader json);
