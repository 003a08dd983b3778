/* Sieves primes and sorts numbers, so that it branches, calls and touches memory. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIEVE_SIZE = 4 << 20, SORT_SIZE = 200000, ROUNDS = 20 };

static int ascending(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

int main(void) {
    static char composite[SIEVE_SIZE];
    static uint32_t numbers[SORT_SIZE];
    uint32_t state = 1;
    for (int round = 0; round < ROUNDS; round++) {
        memset(composite, 0, sizeof composite);
        for (size_t n = 2; n < SIEVE_SIZE; n++)
            for (size_t multiple = 2 * n; !composite[n] && multiple < SIEVE_SIZE; multiple += n)
                composite[multiple] = 1;
        for (size_t i = 0; i < SORT_SIZE; i++)
            numbers[i] = state =
                state * 1664525 + 1013904223 + (uint32_t)composite[state % SIEVE_SIZE];
        qsort(numbers, SORT_SIZE, sizeof *numbers, ascending);
    }
    printf("%u\n", numbers[SORT_SIZE / 2]);
    return 0;
}
