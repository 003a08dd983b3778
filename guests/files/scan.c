#include "scan.h"

#include <stdint.h>
#include <strings.h>
#include <wasm_simd128.h>

enum { LANES = 16, STRIDE = 4 * LANES, CASE_BIT = 0x20 };

static inline v128_t equal_at(const char *at, v128_t bytes) {
    return wasm_i8x16_eq(wasm_v128_load(at), bytes);
}

const char *scan_byte(const char *at, const char *end, char byte) {
    v128_t wanted = wasm_i8x16_splat(byte);
    for (; end - at >= 2 * LANES; at += 2 * LANES) {
        v128_t low = equal_at(at, wanted), high = equal_at(at + LANES, wanted);
        if (wasm_i8x16_bitmask(low | high))
            return at + __builtin_ctz(wasm_i8x16_bitmask(low) | wasm_i8x16_bitmask(high) << LANES);
    }
    while (at < end && *at != byte)
        at++;
    return at;
}

const char *scan_non_ascii(const char *at, const char *end) {
    while (end - at >= LANES && !wasm_i8x16_bitmask(wasm_v128_load(at)))
        at += LANES;
    while (at < end && !(*at & 0x80))
        at++;
    return at;
}

const char *scan_plain(const char *at, const char *end) {
    while (end - at >= LANES &&
           !wasm_i8x16_bitmask(wasm_v128_load(at) | equal_at(at, wasm_i8x16_splat('\r'))))
        at += LANES;
    while (at < end && !(*at & 0x80) && *at != '\r')
        at++;
    return at;
}

size_t scan_count_newlines(const char *at, const char *end) {
    size_t count = 0;
    v128_t newline = wasm_i8x16_splat('\n');
    for (; end - at >= 2 * LANES; at += 2 * LANES)
        count +=
            (size_t)__builtin_popcount(wasm_i8x16_bitmask(equal_at(at, newline)) |
                                       wasm_i8x16_bitmask(equal_at(at + LANES, newline)) << LANES);
    for (; at < end; at++)
        count += *at == '\n';
    return count;
}

const char *scan_line_start(const char *floor, const char *at) {
    for (; at - floor >= LANES; at -= LANES) {
        uint32_t hits = wasm_i8x16_bitmask(equal_at(at - LANES, wasm_i8x16_splat('\n')));
        if (hits)
            return at - __builtin_clz(hits << LANES);
    }
    while (at > floor && at[-1] != '\n')
        at--;
    return at;
}

const char *scan_lines_back(const char *floor, const char *at, size_t count) {
    for (; count && at > floor; count--)
        at = scan_line_start(floor, at - 1);
    return at;
}

const char *scan_lines_ahead(const char *at, const char *end, size_t count) {
    for (; count && at < end; count--) {
        at = scan_byte(at, end, '\n');
        at += at < end;
    }
    return at;
}

/* A guess at how seldom source code holds a byte. */
static size_t rarity(char byte, bool ignores_case) {
    static const char commonest_first[] = " e\tt\nra0ins,o.lc_d()upfm1x/=h\"g2-bv:*y;ESTAR{}ICNOkw";
    if (ignores_case && byte >= 'A' && byte <= 'Z')
        byte |= CASE_BIT;
    /* A whole script shares a few lead bytes. */
    if ((unsigned char)byte >= 0xc0)
        return 0;
    return (size_t)(strchrnul(commonest_first, byte) - commonest_first);
}

struct needle needle_make(struct span text, bool ignores_case) {
    struct needle needle = {text, ignores_case};
    for (size_t probe = 0; probe < 2; probe++)
        for (size_t i = 0, best = 0; i < MIN(span_size(text), 256); i++) {
            size_t score = 1 + rarity(text.at[i], ignores_case);
            if (score > best && !(probe && i == needle.probes[0])) {
                best = score;
                needle.probes[probe] = i;
            }
        }
    return needle;
}

static inline bool is_at(const struct needle *needle, const char *at) {
    size_t size = span_size(needle->text);
    return (needle->ignores_case ? strncasecmp(at, needle->text.at, size)
                                 : memcmp(at, needle->text.at, size)) == 0;
}

/* Inlined for each `fold`, so that an exact search pays nothing for it. */
__attribute__((always_inline)) static inline const char *
find(const struct needle *needle, const char *at, const char *end, char fold) {
    const char *stop = end - span_size(needle->text) + 1;
    size_t first = needle->probes[0], second = needle->probes[1];
    char first_byte = (char)(needle->text.at[first] | fold);
    v128_t folds = wasm_i8x16_splat(fold), firsts = wasm_i8x16_splat(first_byte),
           seconds = wasm_i8x16_splat((char)(needle->text.at[second] | fold));
    for (; stop - at >= STRIDE; at += STRIDE) {
        v128_t hits[STRIDE / LANES];
        for (size_t i = 0; i < STRIDE / LANES; i++)
            hits[i] = wasm_i8x16_eq(wasm_v128_load(at + first + i * LANES) | folds, firsts) &
                      wasm_i8x16_eq(wasm_v128_load(at + second + i * LANES) | folds, seconds);
        if (__builtin_expect(!wasm_i8x16_bitmask(hits[0] | hits[1] | hits[2] | hits[3]), true))
            continue;
        uint64_t places = 0;
        for (size_t i = 0; i < STRIDE / LANES; i++)
            places |= (uint64_t)wasm_i8x16_bitmask(hits[i]) << i * LANES;
        for (; places; places &= places - 1)
            if (is_at(needle, at + __builtin_ctzll(places)))
                return at + __builtin_ctzll(places);
    }
    for (; at < stop; at++)
        if ((char)(at[first] | fold) == first_byte && is_at(needle, at))
            return at;
    return end;
}

const char *needle_find(const struct needle *needle, const char *at, const char *end) {
    if ((size_t)(end - at) < span_size(needle->text))
        return end;
    return needle->ignores_case ? find(needle, at, end, CASE_BIT) : find(needle, at, end, 0);
}
