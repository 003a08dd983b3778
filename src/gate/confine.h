/* The gate reads what guests and servers send, so it gives up all but the network. */
#pragma once

#include <stdbool.h>

/* Call it before any thread is started. */
bool confine_gate(void);
