/* The caller's interpreters and compilers, as a sandbox has them. */
#pragma once

#include "policy/view.h"

/* The survey looks for `view->commands`, and for all the usual ones if that list is empty or has a
 * shell. Those include python3, node, rustc, cc and bash. NULL if `name` was not looked for. */
const struct toolchain *view_toolchain(const struct view *view, const char *name);
/* What to install to get a command, in words. */
const char *toolchain_to_install(const char *name);
