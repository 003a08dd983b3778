/* Makes a Wasm worker's HTTP exchange, and streams the response to it. */
#pragma once

#include "gate/gate.h"

void web_serve(struct passage *passage, int worker);
/* Answers with an errno and the passage's problem. */
void web_fail(const struct passage *passage, int worker, int error);
