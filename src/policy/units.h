/* Sizes, times and counts, as people write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define KIBIBYTE (UINT64_C(1) << 10)
#define MEBIBYTE (UINT64_C(1) << 20)
#define GIBIBYTE (UINT64_C(1) << 30)

struct unit_system {
    const struct unit *units;
    const char *advice; /* How to write one. */
    bool whole;         /* A fraction is an error, not rounded down. */
};

extern const struct unit_system size_units, time_units, count_units;

/* "none" gives UINT64_MAX. Times come back in nanoseconds. */
bool units_parse(const struct unit_system *system, const char *text, uint64_t *out);

struct units_text {
    char text[32];
};

/* In the largest unit that is exact, so that units_parse gives `value` back. */
struct units_text units_format(const struct unit_system *system, uint64_t value);
