/* The time and memory that converting one body may take. */
#pragma once

#include <stdbool.h>

/* The time counts from the first call. Once this is true, it stays so. */
bool budget_is_spent(void);

double budget_clock_seconds(void);
