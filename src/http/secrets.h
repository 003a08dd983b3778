/* Texts that nobody may guess: the bearer token, and the ids of sessions. */
#pragma once

#include <stdbool.h>

struct secret {
    char text[64 + 1];
};

/* Fails, with errno set, if the kernel has no random bytes to give. */
bool secret_generate(struct secret *secret);
/* The time that it takes does not show how much of `guess` is right. */
bool secret_matches(const char *secret, const char *guess);
