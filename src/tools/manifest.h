/* Finds Wasm tools, built-in and the user's, and reads their manifests. */
#pragma once

#include "tools/toolbox.h"

hutch_status manifests_load(hutch_toolbox *toolbox, const hutch_policy *policy, hutch_error *err);
/* How one of Hutch's own modules is run. */
struct module_call manifests_built_in(hutch_toolbox *toolbox, const char *path);
