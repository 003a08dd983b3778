/* The methods that Hutch serves. */
#pragma once

#include "mcp/request.h"

/* Sets the reply, or admits a tool call, or acts on a notification. Waits for no guest. */
void methods_carry_out(struct request *request);
