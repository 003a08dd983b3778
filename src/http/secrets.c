#include "http/secrets.h"

#include <sodium/utils.h>
#include <string.h>
#include <unistd.h>

bool secret_generate(struct secret *secret) {
    unsigned char bytes[sizeof secret->text / 2];
    if (getentropy(bytes, sizeof bytes) < 0)
        return false;
    sodium_bin2hex(secret->text, sizeof secret->text, bytes, sizeof bytes);
    return true;
}

bool secret_matches(const char *secret, const char *guess) {
    size_t length = strlen(secret);
    return strlen(guess) == length && sodium_memcmp(secret, guess, length) == 0;
}
