/* A sandbox with a real view and no jail. The linker puts it in place of the product's. */
#pragma once

#include "fuzz.h"

#define WORK_DIR SCRATCH "/work"

hutch_sandbox *idle_sandbox(void);
/* Nothing is ever run in it. Each call prints this, and succeeds. */
extern struct reader idle_sandbox_output;
