/* The caller's interpreters and compilers, as a sandbox has them. */
#pragma once

#include "policy/view.h"

/* The survey looks for `view->commands`, or for all the usual ones if that list is empty. Those
 * include python3, node, rustc, cc and bash. Returns NULL if `name` was not looked for. */
const struct toolchain *view_toolchain(const struct view *view, const char *name);
