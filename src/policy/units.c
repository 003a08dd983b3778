#include "policy/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"

/* Largest first. The first name is the one that is printed. */
struct unit {
    uint64_t scale;
    const char *names[6];
};

const struct unit_system size_units = {
    (const struct unit[]){
        {GIBIBYTE << 10, {"T", "TB", "TiB"}},
        {GIBIBYTE, {"G", "GB", "GiB"}},
        {MEBIBYTE, {"M", "MB", "MiB"}},
        {KIBIBYTE, {"K", "KB", "KiB"}},
        {1, {"", "B"}},
        {0},
    },
    "a size such as 512M (the units are K, M, G and T; a bare number is bytes)",
    false,
};

const struct unit_system time_units = {
    (const struct unit[]){
        {3600 * SECOND, {"h", "hour", "hours"}},
        {60 * SECOND, {"m", "min", "minute", "minutes"}},
        {SECOND, {"s", "", "sec", "second", "seconds"}},
        {MILLISECOND, {"ms"}},
        {MICROSECOND, {"us"}},
        {1, {"ns"}},
        {0},
    },
    "a time such as 2s (the units are ms, s, m and h; a bare number is seconds)",
    false,
};

const struct unit_system count_units = {
    (const struct unit[]){{1, {""}}, {0}},
    "a whole number such as 500 or 1e9",
    true,
};

static uint64_t scale_of(const struct unit_system *system, const char *name) {
    for (const struct unit *unit = system->units; unit->scale; unit++)
        for (const char *const *known = unit->names; *known; known++)
            if (strcasecmp(name, *known) == 0)
                return unit->scale;
    return 0;
}

/* strtod would read the decimal point by the embedder's locale, and round large counts. */
static const char *read_decimal(const char *at, uint64_t *digits, int *exponent) {
    bool any = false, fraction = false;
    for (; isdigit((unsigned char)*at) || (*at == '.' && !fraction); at++) {
        if (*at == '.') {
            fraction = true;
            continue;
        }
        if (__builtin_mul_overflow(*digits, 10, digits) ||
            __builtin_add_overflow(*digits, *at - '0', digits) || *exponent < -30)
            return NULL;
        *exponent -= fraction;
        any = true;
    }
    if (*at == 'e' || *at == 'E') {
        int sign = at[1] == '-' ? -1 : 1, power = 0;
        at += 1 + (at[1] == '-' || at[1] == '+');
        any &= isdigit((unsigned char)*at) != 0;
        for (; isdigit((unsigned char)*at) && power < 100; at++)
            power = power * 10 + (*at - '0');
        *exponent += sign * power;
    }
    return any ? at : NULL;
}

bool units_parse(const struct unit_system *system, const char *text, uint64_t *out) {
    if (strcasecmp(text, "none") == 0) {
        *out = UINT64_MAX;
        return true;
    }
    uint64_t digits = 0;
    int exponent = 0;
    const char *unit = read_decimal(text, &digits, &exponent);
    uint64_t scale = unit ? scale_of(system, unit + strspn(unit, " ")) : 0;
    if (!scale)
        return false;
    unsigned __int128 value = (unsigned __int128)digits * scale;
    for (; exponent < 0; exponent++) {
        if (system->whole && value % 10)
            return false;
        value /= 10;
    }
    for (; exponent > 0 && value <= INT64_MAX; exponent--)
        value *= 10;
    *out = (uint64_t)value;
    return value <= INT64_MAX;
}

struct units_text units_format(const struct unit_system *system, uint64_t value) {
    struct units_text out = {"none"};
    const struct unit *unit = system->units;
    while (unit->scale > 1 && (value < unit->scale || value % unit->scale))
        unit++;
    if (value != UINT64_MAX)
        snprintf(out.text, sizeof out.text, "%" PRIu64 "%s", value / unit->scale, unit->names[0]);
    return out;
}
