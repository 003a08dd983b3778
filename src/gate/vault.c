#include "gate/vault.h"

#include <strings.h>

#include "base/text.h"
#include "gate/mask.h"
#include "gate/spelling.h"

#define BASIC "Basic "

struct secret {
    struct secret_rule rule;
    const char *placeholder, *value;
};

static struct arena storage;
static LIST(struct secret) secrets;

bool vault_add(const struct secret_rule *rule, const char *value) {
    struct secret secret = {*rule, secret_placeholder(&storage, rule->name),
                            arena_text(&storage, value)};
    LIST_ADD(&storage, &secrets, secret);
    return !storage.failed && mask_add(value);
}

static bool may_go_to(const struct secret *secret, const struct recipient *to) {
    const struct host *names[] = {&to->route->target.host, to->certified, to->asked};
    bool matches = true;
    for (size_t i = 0; i < 3; i++)
        matches &=
            host_rule_matches(&secret->rule.toward,
                              &(struct target){to->protocol, *names[i], to->route->target.port});
    return matches;
}

/* A value is not searched again, so one that holds a placeholder stays as it is. */
static const char *replace(struct arena *arena, const char *text, const struct secret *secret) {
    size_t count = 0, old_size = strlen(secret->placeholder);
    for (const char *at = text; (at = strstr(at, secret->placeholder)); at += old_size)
        count++;
    char *copy = arena_take(arena, strlen(text) + count * strlen(secret->value) + 1), *end = copy;
    if (!copy)
        return "";
    for (const char *at; (at = strstr(text, secret->placeholder)); text = at + old_size)
        end = stpcpy(mempcpy(end, text, (size_t)(at - text)), secret->value);
    stpcpy(end, text);
    return copy;
}

static const char *fill_in_plain(const struct passage *passage, struct arena *arena,
                                 const struct recipient *to, const char *text) {
    FOR_EACH (secret, secrets) {
        if (!strstr(text, secret->placeholder) || !may_go_to(secret, to))
            continue;
        text = replace(arena, text, secret);
        (void)AUDIT(&gate.audit, passage->call, "secret", {"name", secret->rule.name},
                    {"target", target_format(arena, &to->route->target)});
    }
    return text;
}

const char *vault_fill_in(const struct passage *passage, struct arena *arena,
                          const struct recipient *recipient, const char *text) {
    const char *credentials = strncasecmp(text, BASIC, strlen(BASIC))
                                  ? NULL
                                  : spelling_from_base64(arena, text + strlen(BASIC));
    if (!credentials)
        return fill_in_plain(passage, arena, recipient, text);
    const char *filled = fill_in_plain(passage, arena, recipient, credentials);
    return filled == credentials ? text
                                 : arena_format(arena, BASIC "%s", spelling_base64(arena, filled));
}
