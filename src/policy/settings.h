/* The one table behind policy JSON, flags, help and the reference page. */
#pragma once

#include "policy/policy.h"
#include "policy/units.h"

enum setting_type {
    SETTING_PATH,
    SETTING_PATHS,
    SETTING_HOME,
    SETTING_STAGE,
    SETTING_MAPPINGS,
    SETTING_ENV,
    SETTING_PATTERNS,
    SETTING_PORTS,
    SETTING_MODULES,
    SETTING_SECRETS,
    SETTING_CHOICE,
    SETTING_SWITCH,
    SETTING_QUANTITY,
};

struct setting {
    hutch_setting shown;
    enum setting_type type;
    size_t offset; /* In struct hutch_policy. */
    const struct unit_system *units;
    uint64_t initial, least, most;
    const char *const *choices; /* Ends with NULL. */
    /* For patterns, ports and secrets: what is wrong with a value, or NULL. */
    const char *(*check)(struct arena *arena, const char *text);
};

static inline bool setting_is_limit(const struct setting *setting) {
    return setting->type == SETTING_QUANTITY || setting->type == SETTING_SWITCH;
}

const struct setting *setting_at(size_t index);
uint64_t setting_bit(const struct setting *setting);
/* Letter case does not matter. The error suggests the nearest key. */
hutch_status setting_find(const char *key, const struct setting **out, hutch_error *err);
