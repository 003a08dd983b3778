#include "sandbox/secrets.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"

#define SPACE " \t\r\n"

/* A shorter one could be guessed, and masking it would spoil ordinary responses. */
enum { MIN_SIZE = 8, MAX_SIZE = 16 << 10 };

static hutch_status read_value(struct arena *arena, const char *name, const char **out,
                               hutch_error *err) {
    const char *given = getenv(name);
    if (!given)
        return error_set(err, HUTCH_INVALID,
                         "the secret %s is not set; export it where Hutch is started", name);
    given += strspn(given, SPACE);
    size_t size = strlen(given);
    while (size && strchr(SPACE, given[size - 1]))
        size--;
    if (size < MIN_SIZE || size > MAX_SIZE)
        return error_set(err, HUTCH_INVALID,
                         "the secret %s must have 8 to 16,384 bytes, and has %zu", name, size);
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)given[i] < ' ' || given[i] == '\x7f')
            return error_set(err, HUTCH_INVALID,
                             "the secret %s holds a line break or another control character, which "
                             "no HTTP header can; give it just the token",
                             name);
    *out = arena_slice(arena, given, size);
    return HUTCH_OK;
}

hutch_status secrets_read(struct arena *arena, const hutch_policy *policy, text_list *values,
                          text_list *env, hutch_error *err) {
    FOR_EACH (entry, policy->network.secrets) {
        const char *name = arena_slice(arena, *entry, strcspn(*entry, "@")), *value;
        TRY(read_value(arena, name, &value, err));
        FOR_EACH (variable, policy->env)
            if (strstr(*variable, value))
                return error_set(err, HUTCH_INVALID,
                                 "env would show guests the secret %s, in %.*s; leave that out, "
                                 "since --secret sets a placeholder",
                                 name, (int)strcspn(*variable, "="), *variable);
        LIST_ADD(arena, values, value);
        LIST_ADD(arena, env, arena_format(arena, "%s=%s", name, secret_placeholder(arena, name)));
    }
    return arena->failed ? error_no_memory(err) : HUTCH_OK;
}
