/* Puts a line in the reply, or a window of it if it is long. */
#pragma once

#include "scan.h"

/* Shows the part round `focus`, which is in `line`, and ends the row. Returns where it stopped. */
const char *excerpt_put(struct span line, const char *focus);
