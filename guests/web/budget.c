#include "budget.h"

#include <time.h>

enum { MAX_SECONDS = 10, MAX_MEMORY = 384 << 20, WASM_PAGE = 64 << 10 };

double budget_clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

bool budget_is_spent(void) {
    static double deadline;
    double now = budget_clock_seconds();
    deadline = deadline ?: now + MAX_SECONDS;
    return now > deadline || __builtin_wasm_memory_size(0) > MAX_MEMORY / WASM_PAGE;
}
