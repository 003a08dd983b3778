/* The variables that a guest starts with. */
#pragma once

#include "policy/view.h"

/* PATH, HOME and LANG. */
text_list environment_for_native(struct view *view);
/* Adds `variables`, each replacing an earlier one of its name. */
void environment_merge(struct arena *arena, text_list *into, const text_list *variables);
const char *environment_get(const text_list *variables, const char *name);
