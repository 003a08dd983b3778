/* The rules that send calls to the deputy, and refuse those that it could not check. */
#pragma once

#include <seccomp.h>
#include <stdbool.h>

void add_deputy(scmp_filter_ctx filter, bool hides, bool for_native);
/* It goes on top of a worker's own. */
scmp_filter_ctx worker_deputy_filter(bool hides);
