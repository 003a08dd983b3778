/* The filters of the Wasm workers and the gate, which refuse what they do not name. */
#pragma once

#include <seccomp.h>
#include <stdbool.h>

scmp_filter_ctx worker_filter(void);
scmp_filter_ctx component_filter(bool has_deputy);
/* It goes on top of a worker's own. */
scmp_filter_ctx read_only_filter(void);
scmp_filter_ctx gate_filter(void);
